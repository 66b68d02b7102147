//! `file_tree`: folders become mappings, and files their values.

use std::path::{Path, PathBuf};

use brine_cache::Folders;
use brine_data::args::{NoEffect, Strictness, Unsupported, bind};
use brine_data::merge::{self, Lists};
use brine_data::{Args, Arguments, Context as _, Map, Result, Value, bail, glob, path};
use brine_modules::Job;
use brine_pillar::Settings;
use brine_render::Template;
use brine_target::{Subject, Target};

use crate::context::{Context, Order, TreeKind};

/// Ends a loop of links.
const DEEPEST: usize = 64;

#[derive(Arguments)]
struct Options {
    root_dir: PathBuf,
    #[arg(default)]
    follow_dir_links: bool,
    _debug: NoEffect,
    /// True, or globs of the files that keep their final newline.
    keep_newline: Option<Value>,
    render_default: Option<String>,
    _renderer_blacklist: Unsupported,
    _renderer_whitelist: Unsupported,
    #[arg(default)]
    template: bool,
}

struct Reading<'a> {
    context: &'a Context,
    settings: &'a Settings,
    options: Options,
}

pub fn read(context: &Context, settings: &Settings, minion: &dyn Subject, args: Args) -> Result<Map> {
    let reading = Reading { context, settings, options: bind(args, Strictness::Refuse, &drop)? };
    let mut pillar = Map::new();
    for root in reading.roots()? {
        let mut folders = Vec::new();
        for name in settings.nodegroups.keys() {
            let folder = root.join("nodegroups").join(name.to_string());
            if folder.is_dir()
                && Target::parse(name, "nodegroup", path::DELIMITER, &settings.nodegroups)?.matches(minion)?
            {
                folders.push(folder);
            }
        }
        folders.sort();
        folders.extend(Some(root.join("hosts").join(minion.id())).filter(|folder| folder.exists()));
        for folder in folders {
            merge::update(&mut pillar, &reading.folder(&folder, Path::new(""))?, Lists::default());
        }
    }
    Ok(pillar)
}

impl Reading<'_> {
    fn roots(&self) -> Result<Vec<PathBuf>> {
        let root = &self.options.root_dir;
        let mut roots = match &self.settings.environment {
            _ if root.is_absolute() => vec![root.clone()],
            Some(environment) => {
                let folders = Folders::new(&self.context.config().get("pillar_roots")?)?;
                folders.of(environment).into_iter().map(|folder| folder.join(root)).collect()
            }
            None => bail!("root_dir is relative, which needs a pillarenv"),
        };
        roots.retain(|root| root.is_dir());
        if roots.is_empty() && root.is_absolute() {
            bail!("root_dir {} is not a folder", root.display());
        }
        Ok(roots)
    }

    fn folder(&self, top: &Path, relative: &Path) -> Result<Map> {
        let folder = top.join(relative);
        if relative.components().count() > DEEPEST {
            bail!("{} is more than {DEEPEST} folders deep", folder.display());
        }
        let listing = || format!("cannot list {}", folder.display());
        let entries = folder.read_dir().context(listing)?.map(|entry| entry.map(|entry| entry.file_name()));
        let mut names = entries.collect::<Result<Vec<_>, _>>().context(listing)?;
        names.sort();
        let mut values = Map::new();
        for name in names {
            let (path, relative) = (folder.join(&name), relative.join(&name));
            let value = if path.is_file() {
                self.file(&path, &relative.to_string_lossy())?
            } else if !path.is_dir() {
                bail!("{} is neither a file nor a folder", path.display());
            } else if path.is_symlink() && !self.options.follow_dir_links {
                Map::new().into()
            } else {
                self.folder(top, &relative)?.into()
            };
            values.insert(name.to_string_lossy().into_owned(), value);
        }
        Ok(values)
    }

    fn file(&self, path: &Path, relative: &str) -> Result<Value> {
        let mut contents = std::fs::read(path).context(|| format!("cannot read {}", path.display()))?;
        if !self.keeps_newline(relative) {
            contents.pop_if(|last| *last == b'\n');
        }
        if !self.options.template {
            return Ok(String::from_utf8(contents).map_or_else(|binary| Value::Bytes(binary.into_bytes()), Value::from));
        }
        let shared = &self.settings.shared;
        let template = Template {
            path: &path.to_string_lossy(),
            source: &contents,
            variables: &Map::new(),
            default_pipe: self.options.render_default.as_deref().unwrap_or(&shared.renderer),
            jinja_options: &shared.jinja_options,
            allow_undefined: shared.allow_undefined,
        };
        let environment = self.settings.environment.as_deref().unwrap_or("base");
        Ok(self
            .context
            .render_or_reuse(&Order { tree: TreeKind::Pillar, environment, template, as_text: false })?
            .value)
    }

    fn keeps_newline(&self, relative: &str) -> bool {
        match &self.options.keep_newline {
            Some(Value::List(globs)) => {
                let names = [relative.to_owned(), format!("./{relative}")];
                globs.iter().any(|pattern| names.iter().any(|name| glob::matches(&pattern.to_string(), name)))
            }
            other => other.as_ref().is_some_and(Value::is_truthy),
        }
    }
}
