//! Asking PAM about an account. The library is loaded at run time, and in a process of its own: its modules are
//! other people's code, which may hang, crash, fork or change signal handlers.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::ptr;

use brine_data::{Context, Result, bail, error};

use crate::daemon;

/// The only argument of this program when it is to call [`serve`].
pub const HELPER_COMMAND: &str = "pam-helper";

const LIBRARY: &CStr = c"libpam.so.0";
const PATIENCE_SECONDS: u32 = 30;
const YES: &str = "brine-pam-yes";
const NO: &str = "brine-pam-no";

const SUCCESS: c_int = 0;
const CONVERSATION_FAILED: c_int = 19;
const ITEM_REMOTE_HOST: c_int = 4;
const PROMPT_ECHO_OFF: c_int = 1;
const PROMPT_ECHO_ON: c_int = 2;
const SILENT_AND_NO_EMPTY_PASSWORD: c_int = 0x8001;

/// Whether the account may be used now from the host `from`, and the password, if one is given, is right.
pub fn admits(service: &str, user: &str, from: &str, password: Option<&str>) -> Result<bool> {
    let fields: Vec<&str> = [service, user, from].into_iter().chain(password).collect();
    if fields.iter().any(|field| field.contains('\0')) {
        return Ok(false);
    }
    let asking = || "cannot ask PAM";
    let mut command = Command::new(daemon::running_program());
    command.arg(HELPER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut helper = command.spawn().context(asking)?;
    let sent = helper.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(fields.join("\0").as_bytes()));
    let output = helper.wait_with_output().context(asking)?;
    sent.context(asking)?;
    // A module may have printed something first.
    match String::from_utf8_lossy(&output.stdout).lines().last().filter(|_| output.status.success()) {
        Some(YES) => Ok(true),
        Some(NO) => Ok(false),
        _ => bail!("PAM gave no answer ({}): {}", output.status, String::from_utf8_lossy(&output.stderr).trim()),
    }
}

/// The other end of [`admits`].
pub fn serve() -> Result<()> {
    nix::unistd::alarm::set(PATIENCE_SECONDS);
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).context(|| "cannot read the question")?;
    let fields: Vec<CString> = input.split(|byte| *byte == 0).filter_map(|field| CString::new(field).ok()).collect();
    let [service, user, from, password @ ..] = &fields[..] else { bail!("only the master uses this command") };
    let admitted = ask(service, from, &Answers { user, password: password.first().map(CString::as_c_str) })?;
    writeln!(std::io::stdout(), "\n{}", if admitted { YES } else { NO }).context(|| "cannot answer")
}

struct Answers<'a> {
    user: &'a CStr,
    password: Option<&'a CStr>,
}

#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct Response {
    text: *mut c_char,
    code: c_int,
}

#[repr(C)]
struct Conversation {
    converse: unsafe extern "C" fn(c_int, *const *const Message, *mut *mut Response, *const c_void) -> c_int,
    data: *const c_void,
}

type Start = unsafe extern "C" fn(*const c_char, *const c_char, *const Conversation, *mut *mut c_void) -> c_int;
type SetItem = unsafe extern "C" fn(*mut c_void, c_int, *const c_void) -> c_int;
type Step = unsafe extern "C" fn(*mut c_void, c_int) -> c_int;

#[allow(unsafe_code)]
fn ask(service: &CStr, from: &CStr, answers: &Answers) -> Result<bool> {
    // SAFETY: each symbol is given the type that <security/pam_appl.h> declares, and the library is never unloaded.
    // The strings, the conversation and its answers outlive the handle, which is not used after `pam_end`.
    unsafe {
        let library = libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        if library.is_null() {
            bail!("cannot load {}: it is not installed, or brine is linked statically", LIBRARY.to_string_lossy());
        }
        let symbol = |name: &CStr| {
            let found = Some(libc::dlsym(library, name.as_ptr())).filter(|address| !address.is_null());
            found.ok_or_else(|| error!("the PAM library has no {}", name.to_string_lossy()))
        };
        let step = |name| symbol(name).map(|address| std::mem::transmute::<*mut c_void, Step>(address));
        let start = std::mem::transmute::<*mut c_void, Start>(symbol(c"pam_start")?);
        let set_item = std::mem::transmute::<*mut c_void, SetItem>(symbol(c"pam_set_item")?);
        let (authenticate, check_account, end) =
            (step(c"pam_authenticate")?, step(c"pam_acct_mgmt")?, step(c"pam_end")?);

        let conversation = Conversation { converse, data: ptr::from_ref(answers).cast() };
        let mut handle = ptr::null_mut();
        let mut status = start(service.as_ptr(), answers.user.as_ptr(), &conversation, &mut handle);
        if status != SUCCESS {
            bail!("cannot start the PAM service '{}': error {status}", service.to_string_lossy());
        }
        status = set_item(handle, ITEM_REMOTE_HOST, from.as_ptr().cast());
        if status == SUCCESS && answers.password.is_some() {
            status = authenticate(handle, SILENT_AND_NO_EMPTY_PASSWORD);
        }
        if status == SUCCESS {
            status = check_account(handle, SILENT_AND_NO_EMPTY_PASSWORD);
        }
        end(handle, status);
        Ok(status == SUCCESS)
    }
}

#[allow(unsafe_code)]
unsafe extern "C" fn converse(
    count: c_int,
    messages: *const *const Message,
    responses: *mut *mut Response,
    data: *const c_void,
) -> c_int {
    let Ok(count @ 1..) = usize::try_from(count) else { return CONVERSATION_FAILED };
    // SAFETY: PAM passes `count` messages and the `data` that `ask` gave it. It frees the responses with `free`, so
    // they come from `calloc` and `strdup`.
    unsafe {
        let answers = &*data.cast::<Answers>();
        let filled = libc::calloc(count, size_of::<Response>()).cast::<Response>();
        if filled.is_null() {
            return CONVERSATION_FAILED;
        }
        for at in 0..count {
            let answer = match (**messages.add(at)).style {
                PROMPT_ECHO_OFF => answers.password,
                PROMPT_ECHO_ON => Some(answers.user),
                _ => None,
            };
            (*filled.add(at)).text = answer.map_or(ptr::null_mut(), |text| libc::strdup(text.as_ptr()));
        }
        *responses = filled;
    }
    SUCCESS
}
