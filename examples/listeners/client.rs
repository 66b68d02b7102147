//! Prints the tag of each event, across restarts of the master.
//!
//! Usage: cargo run --example listen SOCK_DIR GLOB [AFTER]

use brine_client::{Client, Notice};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [sock_dir, glob, rest @ ..] = &words[..] else { return Err("give SOCK_DIR GLOB [AFTER]".into()) };
    let after = rest.first().map(|number| number.parse()).transpose()?;
    let mut events = Client::new(sock_dir).subscribe(&[glob], after).await?;
    loop {
        match events.next().await? {
            Notice::Event(event) => println!("{}", event.tag),
            Notice::Gap(gap) => println!("gap: {gap}"),
            _ => {}
        }
    }
}
