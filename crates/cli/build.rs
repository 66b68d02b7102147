//! The demo embeds the example trees, which cargo would not otherwise watch.

fn main() {
    println!("cargo::rerun-if-changed=../../states");
    println!("cargo::rerun-if-changed=../../pillar");
}
