//! Settings of the whole host: kernel parameters and modules, mounts, time zone, locale, labels and alternatives.

pub mod alternatives;
pub mod fstab;
pub mod hostname;
pub mod jail;
pub mod kernel_modules;
pub mod labels;
mod lines;
pub mod locales;
pub mod mounts;
pub mod sysctl;
pub mod timezone;

pub use lines::Lines;
