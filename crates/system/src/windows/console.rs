//! The standard streams. The standard library gives a console UTF-16, whatever its code page, and a pipe UTF-8.

use std::io::{self, Write};

use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, GetStdHandle, STD_ERROR_HANDLE, STD_OUTPUT_HANDLE,
    SetConsoleMode,
};

pub fn write_output(text: &str) -> io::Result<()> {
    let mut stream = io::stdout().lock();
    stream.write_all(text.as_bytes()).and_then(|()| stream.flush())
}

pub fn write_error(text: &str) -> io::Result<()> {
    io::stderr().lock().write_all(text.as_bytes())
}

/// Reading standard input always waits by itself here.
pub fn wait_for_input() {}

/// Whether the console obeys the control sequences for colours and the cursor, which it must be asked to.
#[allow(unsafe_code)]
pub fn takes_sequences() -> bool {
    // SAFETY: the calls take a handle, which they check, and write one number.
    let enable = |stream| unsafe {
        let (console, mut mode) = (GetStdHandle(stream), 0);
        GetConsoleMode(console, &mut mode) != 0
            && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
    };
    enable(STD_OUTPUT_HANDLE) | enable(STD_ERROR_HANDLE)
}
