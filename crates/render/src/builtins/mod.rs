//! What a template can use without defining it: filters, tests, global functions and the methods of values.

pub mod filters;
pub mod format;
pub mod globals;
pub mod methods;
pub mod tests;
