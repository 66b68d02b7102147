//! The helper's Python source, which travels inside the binary.

macro_rules! files {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../python/", $path)))),*] };
}

pub(super) const FILES: &[(&str, &str)] = files![
    "brine_helper/__init__.py",
    "brine_helper/boot.py",
    "brine_helper/channel.py",
    "brine_helper/failures.py",
    "brine_helper/functions.py",
    "brine_helper/importers.py",
    "brine_helper/loading.py",
    "brine_helper/logs.py",
    "brine_helper/serve.py",
    "brine_helper/tables.py",
    "brine_helper/values.py",
    "salt/__init__.py",
    "salt/_compat.py",
    "salt/client.py",
    "salt/config.py",
    "salt/defaults.py",
    "salt/exceptions.py",
    "salt/loader.py",
    "salt/runner.py",
    "salt/serializers/__init__.py",
    "salt/serializers/json.py",
    "salt/serializers/yaml.py",
    "salt/state.py",
    "salt/syspaths.py",
    "salt/utils/__init__.py",
    "salt/utils/args.py",
    "salt/utils/atomicfile.py",
    "salt/utils/data.py",
    "salt/utils/decorators/__init__.py",
    "salt/utils/decorators/path.py",
    "salt/utils/dictdiffer.py",
    "salt/utils/dictupdate.py",
    "salt/utils/files.py",
    "salt/utils/functools.py",
    "salt/utils/hashutils.py",
    "salt/utils/http.py",
    "salt/utils/itertools.py",
    "salt/utils/json.py",
    "salt/utils/network.py",
    "salt/utils/odict.py",
    "salt/utils/path.py",
    "salt/utils/platform.py",
    "salt/utils/stringutils.py",
    "salt/utils/systemd.py",
    "salt/utils/user.py",
    "salt/utils/versions.py",
    "salt/utils/yaml.py",
    "salt/version.py",
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn count_python(folder: &Path) -> usize {
        let count = |path: &Path| {
            if path.is_dir() { count_python(path) } else { usize::from(path.extension() == Some("py".as_ref())) }
        };
        folder.read_dir().unwrap().map(|entry| count(&entry.unwrap().path())).sum()
    }

    #[test]
    fn no_file_is_left_out() {
        assert_eq!(count_python(&Path::new(env!("CARGO_MANIFEST_DIR")).join("python")), super::FILES.len());
    }
}
