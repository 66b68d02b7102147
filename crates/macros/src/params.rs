//! Parameters, whether they are written as a struct's fields or in a function's signature.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Field, Ident, Lit, LitStr, Meta, Token, Type};

pub struct Param {
    pub ident: Ident,
    pub ty: Type,
    name: String,
    doc: String,
    role: Role,
}

enum Role {
    Plain,
    /// With `None`, the type's own default.
    Defaulted(Option<Box<Expr>>),
    Rest,
    Extra,
    Flatten,
}

impl Param {
    pub fn from_field(field: &Field) -> syn::Result<Param> {
        let ident = field.ident.clone().ok_or_else(|| syn::Error::new_spanned(field, "an argument needs a name"))?;
        Param::new(ident, field.ty.clone(), &field.attrs)
    }

    pub fn new(ident: Ident, ty: Type, attributes: &[Attribute]) -> syn::Result<Param> {
        let (mut name, mut role) = (public_name(&ident), Role::Plain);
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "rename" => name = option.value()?.parse::<LitStr>()?.value(),
                    "default" if option.input.peek(Token![=]) => role = Role::Defaulted(Some(option.value()?.parse()?)),
                    "default" => role = Role::Defaulted(None),
                    "rest" => role = Role::Rest,
                    "extra" => role = Role::Extra,
                    "flatten" => role = Role::Flatten,
                    _ => return Err(option.error("expected rename, default, rest, extra or flatten")),
                }
                Ok(())
            })?;
        }
        Ok(Param { ident, ty, name, doc: doc_text(attributes), role })
    }

    fn description(&self) -> TokenStream {
        let Param { ty, name, doc, .. } = self;
        let args = quote!(::brine_data::args);
        let kind = match &self.role {
            Role::Flatten => return quote!(<#ty as #args::Arguments>::describe(params);),
            Role::Plain => quote!(<#ty as #args::FromValue>::PARAM_KIND),
            Role::Defaulted(default) => {
                let shown = shown_default(default.as_deref(), ty);
                quote!(#args::ParamKind::Optional(#shown))
            }
            Role::Rest => quote!(#args::ParamKind::Rest),
            Role::Extra => quote!(#args::ParamKind::Extra),
        };
        quote!(params.push(#args::Param { name: #name, kind: #kind, doc: #doc });)
    }

    fn binding(&self) -> TokenStream {
        let Param { ident, name, .. } = self;
        let value = match &self.role {
            Role::Plain => quote!(binder.required(#name)?),
            Role::Defaulted(None) => quote!(binder.optional(#name)?.unwrap_or_default()),
            Role::Defaulted(Some(default)) => {
                // Text is converted as if it had been given, so that it suits any type that parses itself.
                let default = match **default {
                    Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => {
                        quote!(::brine_data::FromValue::from_value(#default.into())?)
                    }
                    _ => quote!(#default),
                };
                quote!(match binder.optional(#name)? { Some(given) => given, None => #default })
            }
            Role::Rest => quote!(binder.rest(#name)?),
            Role::Extra => quote!(binder.extra()),
            Role::Flatten => quote!(::brine_data::args::Arguments::bind(binder)?),
        };
        quote!(#ident: #value)
    }
}

/// The `Arguments` implementation for a struct whose fields are `params`.
pub fn implement(holder: &Ident, params: &[Param]) -> TokenStream {
    let (descriptions, bindings) = (params.iter().map(Param::description), params.iter().map(Param::binding));
    quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl ::brine_data::args::Arguments for #holder {
            fn describe(params: &mut Vec<::brine_data::args::Param>) {
                #(#descriptions)*
            }

            fn bind(binder: &mut ::brine_data::args::Binder) -> ::brine_data::Result<Self> {
                Ok(#holder { #(#bindings),* })
            }
        }
    }
}

pub fn public_name(ident: &Ident) -> String {
    ident.unraw().to_string().trim_matches('_').to_owned()
}

pub fn doc_text(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    });
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect::<Vec<_>>().join("\n")
}

/// A default as users would write it. Only literals can be shown; for the rest the doc comment has to say.
fn shown_default(default: Option<&Expr>, ty: &Type) -> String {
    match default {
        Some(Expr::Lit(ExprLit { lit: Lit::Bool(flag), .. })) => if flag.value { "True" } else { "False" }.to_owned(),
        Some(literal @ Expr::Lit(_)) => literal.to_token_stream().to_string(),
        Some(negative @ Expr::Unary(_)) => negative.to_token_stream().to_string().replace("- ", "-"),
        None if ty.to_token_stream().to_string() == "bool" => "False".to_owned(),
        _ => "None".to_owned(),
    }
}
