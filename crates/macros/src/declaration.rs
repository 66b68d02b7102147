//! A function together with the constant that describes it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{FnArg, Ident, ItemFn, LitStr, Pat, Path, Token, Type};

use crate::params::{self, Param};

#[derive(Default)]
pub struct Options {
    name: Option<LitStr>,
    aliases: Vec<LitStr>,
    lenient: bool,
    tracked: bool,
    outputter: Option<LitStr>,
    on_watch: Option<Path>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> syn::Result<Options> {
        fn assigned<T: Parse>(input: ParseStream) -> syn::Result<T> {
            input.parse::<Token![=]>()?;
            input.parse()
        }
        let mut options = Options::default();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "name" => options.name = Some(assigned(input)?),
                "alias" => options.aliases.push(assigned(input)?),
                "lenient" => options.lenient = true,
                "tracked" => options.tracked = true,
                "out" => options.outputter = Some(assigned(input)?),
                "on_watch" => options.on_watch = Some(assigned(input)?),
                _ => return Err(syn::Error::new_spanned(key, "unknown option")),
            }
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(options)
    }
}

#[derive(PartialEq)]
enum Access {
    Nothing,
    Reads,
    Writes,
}

pub struct Declaration {
    options: Options,
    item: ItemFn,
    access: Access,
    params: Vec<Param>,
}

impl Declaration {
    pub fn new(options: Options, mut item: ItemFn) -> syn::Result<Declaration> {
        let (mut access, mut params) = (Access::Nothing, Vec::new());
        for input in &mut item.sig.inputs {
            let FnArg::Typed(input) = input else { return Err(syn::Error::new_spanned(input, "not a method")) };
            let attributes = std::mem::take(&mut input.attrs);
            match (&*input.ty, &*input.pat) {
                (Type::Reference(job), _) => {
                    let writes = job.elem.to_token_stream().to_string().ends_with("Writer");
                    access = if writes { Access::Writes } else { Access::Reads };
                }
                (ty, Pat::Ident(pattern)) => params.push(Param::new(pattern.ident.clone(), ty.clone(), &attributes)?),
                (_, pattern) => return Err(syn::Error::new_spanned(pattern, "an argument needs a name")),
            }
        }
        Ok(Declaration { options, item, access, params })
    }

    pub fn into_function(self) -> TokenStream {
        let effect = match self.access {
            Access::Writes => quote!(Writes),
            _ if self.options.tracked => quote!(Tracked),
            _ => quote!(Observes),
        };
        let outputter = self.options.outputter.as_ref().map_or(quote!(None), |name| quote!(Some(#name)));
        let call = self.call(&self.item.sig.ident);
        let fields = quote! {
            effect: crate::Effect::#effect,
            outputter: #outputter,
            run: |job, args| #call.map(::brine_data::Value::from),
        };
        self.expand(&quote!(crate::Function), &fields)
    }

    pub fn into_state(self) -> TokenStream {
        let plan = self.call(&self.item.sig.ident);
        let on_watch = self.options.on_watch.as_ref().map_or(quote!(None), |reaction| {
            let call = self.call(reaction);
            quote!(Some(|job, args| #call))
        });
        let fields = quote! {
            plan: |job, args| #plan,
            on_watch: #on_watch,
            binds: |args| {
                ::brine_data::args::bind::<Bound>(args, ::brine_data::args::Strictness::Warn, &|_| ()).map(drop)
            },
        };
        self.expand(&quote!(crate::StateFunction), &fields)
    }

    pub fn into_filter(self) -> TokenStream {
        let Declaration { item, params, access, .. } = &self;
        let function = &item.sig.ident;
        let constant = format_ident!("{}", params::public_name(function).to_uppercase());
        let world = (*access != Access::Nothing).then(|| quote!(_world,));
        let idents: Vec<_> = params.iter().map(|param| &param.ident).collect();
        let types = params.iter().map(|param| &param.ty);
        let implementation = params::implement(&format_ident!("Bound"), params);
        quote! {
            #item

            pub(crate) const #constant: crate::salt_filters::Filter = |_world, args| {
                struct Bound { #(#idents: #types),* }
                #implementation
                let bound: Bound = ::brine_data::args::bind(args, ::brine_data::args::Strictness::Refuse, &drop)?;
                #function(#world #(bound.#idents),*).map(::brine_data::Value::from)
            };
        }
    }

    /// An expression that binds `args` and calls `function` with them.
    fn call(&self, function: &impl ToTokens) -> TokenStream {
        let job = (self.access != Access::Nothing).then(|| quote!(job,));
        let fields = self.params.iter().map(|param| &param.ident);
        quote!({
            let _bound: Bound = ::brine_data::args::bind(args, STRICTNESS, &|unknown| job.warn(unknown))?;
            #function(#job #(_bound.#fields),*)
        })
    }

    fn expand(&self, ty: &TokenStream, fields: &TokenStream) -> TokenStream {
        let Declaration { options, item, params, .. } = self;
        let own_name = params::public_name(&item.sig.ident);
        let constant = format_ident!("{}", own_name.to_uppercase());
        let name = options.name.as_ref().map_or(own_name, LitStr::value);
        let (aliases, doc) = (&options.aliases, params::doc_text(&item.attrs));
        let strictness = if options.lenient { quote!(Warn) } else { quote!(Refuse) };
        let (idents, types) = (params.iter().map(|param| &param.ident), params.iter().map(|param| &param.ty));
        let implementation = params::implement(&format_ident!("Bound"), params);
        quote! {
            #item

            pub(crate) const #constant: #ty = {
                const STRICTNESS: ::brine_data::args::Strictness = ::brine_data::args::Strictness::#strictness;
                struct Bound { #(#idents: #types),* }
                #implementation
                #ty {
                    declared: crate::Declared {
                        name: #name,
                        aliases: &[#(#aliases),*],
                        doc: #doc,
                        strictness: STRICTNESS,
                        params: ::brine_data::args::signature::<Bound>,
                    },
                    #fields
                }
            };
        }
    }
}
