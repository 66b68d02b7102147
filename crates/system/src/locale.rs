//! The locale of this process and of the programs that it starts.

/// Replaces whatever locale the caller had. Call it only while no other thread is at work.
#[allow(unsafe_code)]
pub fn adopt(name: &str) {
    let inherited = std::env::vars_os().map(|(variable, _)| variable);
    let of_locale: Vec<_> = inherited
        .filter(|variable| variable.as_encoded_bytes().starts_with(b"LC_") || variable == "LANGUAGE")
        .collect();
    // SAFETY: changing the environment races only with C code that reads it on another thread, and this runs at
    // the start of the process, before there is any.
    unsafe {
        of_locale.iter().for_each(|variable| std::env::remove_var(variable));
        std::env::set_var("LANG", name.replace('\0', ""));
    }
}
