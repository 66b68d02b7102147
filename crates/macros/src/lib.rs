//! Attributes that declare a function or state once: its argument parsing, `sys.doc`, `brine check` and the
//! reference page all come from that declaration.

mod declaration;
mod params;

use proc_macro::TokenStream;
use syn::{Data, DeriveInput, ItemFn, parse_macro_input};

use declaration::{Declaration, Options};
use params::Param;

/// Implements `brine_data::args::Arguments`, whose documentation lists the `#[arg(..)]` options.
#[proc_macro_derive(Arguments, attributes(arg))]
pub fn derive_arguments(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    let Data::Struct(data) = &input.data else {
        return syn::Error::new_spanned(&input.ident, "only a struct can hold arguments").into_compile_error().into();
    };
    let params: syn::Result<Vec<Param>> = data.fields.iter().map(Param::from_field).collect();
    finish(params.map(|params| params::implement(&input.ident, &params)))
}

/// Declares `fn name(job, arguments..) -> Result<impl Into<Value>>` as the execution function `const NAME`.
///
/// The first parameter says what it may do: `&Writer` to change the host, `&Reader` (or none) only to look.
/// The others take the `#[arg(..)]` options of `Arguments`, and doc comments.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "type"`, `alias = "other"` | the public name, and further ones |
/// | `lenient` | unknown named arguments draw a warning, not an error |
/// | `tracked` | the result follows from arguments, grains, pillar, options and tree alone, so renders may be reused |
/// | `out = "highstate"` | the outputter that suits its return |
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, item) = (parse_macro_input!(options as Options), parse_macro_input!(item as ItemFn));
    finish(Declaration::new(options, item).map(Declaration::into_function))
}

/// Declares `fn name(job: &Reader, arguments..) -> Result<Plan>` as the state function `const NAME`.
///
/// It takes `name`, `alias` and `lenient` as [`macro@function`] does, and `on_watch = other`: a function with the
/// same parameters that plans the reaction to `watch` and `listen`.
#[proc_macro_attribute]
pub fn state(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, item) = (parse_macro_input!(options as Options), parse_macro_input!(item as ItemFn));
    finish(Declaration::new(options, item).map(Declaration::into_state))
}

/// Declares `fn name(world, value, arguments..) -> Result<impl Into<Value>>` as the Jinja filter `const NAME`.
///
/// The `&dyn World` may be left out. Arguments are bound as for [`macro@function`].
#[proc_macro_attribute]
pub fn filter(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, item) = (parse_macro_input!(options as Options), parse_macro_input!(item as ItemFn));
    finish(Declaration::new(options, item).map(Declaration::into_filter))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
