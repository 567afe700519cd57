//! Editable installs point at the working tree, and the old side must import its own code anyway.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::needs::available;
use crate::revisions::{command, commit, git};
use crate::sandbox::*;

/// An import hook of the kind that setuptools and `editables` install.
const FINDER: &str = "import importlib.util, os, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        for file in (f'SOURCE/{name}/__init__.py', f'SOURCE/{name}.py'):
            if os.path.exists(file):
                return importlib.util.spec_from_file_location(name, file)
sys.meta_path.insert(0, Finder)
";

/// A committed project with the package `app` in src/, and a virtual environment.
struct Project {
    sandbox: Sandbox,
    environment: PathBuf,
    packages: PathBuf,
}

impl Project {
    fn new(command: &str, environment: &str) -> Option<Self> {
        if !(available("git") && available("python3")) {
            return None;
        }
        let sandbox = Sandbox::with_lane(&format!("variants.a.command = {command}"));
        sandbox.write(".gitignore", ".venv\n__pycache__\nbuild\n");
        sandbox.write("src/app/__init__.py", "from app.core import VALUE\nprint(VALUE)\n");
        sandbox.write("src/app/core.py", "VALUE = 'before'\n");
        git(&sandbox, "init --quiet");
        commit(&sandbox);
        let mut create = sandbox.program("python3");
        Outcome::of(create.args(["-m", "venv", "--without-pip", environment])).exits(0);
        let environment = sandbox.root.join(environment).canonicalize().unwrap();
        let version = environment.join("lib").read_dir().unwrap().next().unwrap().unwrap().path();
        Some(Self { sandbox, environment, packages: version.join("site-packages") })
    }

    fn install(&self, name: &str, text: &str) {
        let source = self.sandbox.root.join("src");
        fs::write(self.packages.join(name), text.replace("SOURCE", source.to_str().unwrap()))
            .unwrap();
    }

    fn install_with_hook(&self) {
        self.install("_app_finder.py", FINDER);
        self.install("app.pth", "import _app_finder");
    }

    fn compare(&self) -> Outcome {
        let path = format!("{}/bin:{}", self.environment.display(), std::env::var("PATH").unwrap());
        Outcome::of(command(&self.sandbox, "HEAD --runs 1").env("PATH", path))
    }

    fn sees_a_change(&self) {
        self.compare().exits(0);
        self.sandbox.write("src/app/core.py", "VALUE = 'now'\n");
        self.compare().exits(1).says(r"`now\n` instead of `before\n`");
    }
}

const IMPORTS_APP: &str = "['python', '-c', 'import app']";

#[test]
fn a_script_of_the_lane_imports_from_each_side() {
    let Some(project) = Project::new("'python script'", "../venv") else { return };
    project.sandbox.write("lanes/demo/script", "import app");
    commit(&project.sandbox);
    project.install("app.pth", "SOURCE");
    project.sees_a_change();
}

#[test]
fn a_path_file_leads_to_each_side() {
    let Some(project) = Project::new(IMPORTS_APP, "../venv") else { return };
    project.compare().exits(2).says("the very same program");
    project.install("app.pth", "SOURCE");
    project.sees_a_change();
}

#[test]
fn an_import_hook_leads_to_each_side_from_a_console_script_and_its_child() {
    let Some(project) = Project::new("'tool'", ".venv") else { return };
    project.install_with_hook();
    let tool = project.environment.join("bin/tool");
    let script = "#!/usr/bin/env python\nimport subprocess\nsubprocess.run(['python', '-c', 'import app'], check=True)";
    fs::write(&tool, script).unwrap();
    fs::set_permissions(tool, fs::Permissions::from_mode(0o755)).unwrap();
    project.sees_a_change();
}

#[test]
fn a_linked_package_leads_to_each_side_from_an_environment_that_the_lane_names() {
    let command = "['{root}/.venv/bin/python', '-c', 'import app']";
    let Some(project) = Project::new(command, ".venv") else { return };
    symlink(project.sandbox.root.join("src/app"), project.packages.join("app")).unwrap();
    project.sees_a_change();
}

#[test]
fn a_module_that_only_one_side_has_is_found_only_there() {
    let script = "import importlib.util as u; print(*(n for n in ('added', 'app.added', 'app.gone') if u.find_spec(n)), sep='+')";
    let Some(project) = Project::new(&format!("['python', '-c', \"{script}\"]"), "../venv") else {
        return;
    };
    project.sandbox.write("src/app/gone.py", "");
    commit(&project.sandbox);
    git(&project.sandbox, "mv src/app/gone.py src/app/added.py");
    project.sandbox.write("src/added.py", "");
    let difference = r"`added+app.added\n` instead of `app.gone\n`";
    project.install("app.pth", "SOURCE");
    project.compare().exits(1).says(difference);
    project.install_with_hook();
    project.compare().exits(1).says(difference);
}

#[test]
fn the_projects_own_sitecustomize_still_runs() {
    let Some(project) =
        Project::new("['python', '-c', 'pass']\nenv.PYTHONPATH = '{root}/src'", "../venv")
    else {
        return;
    };
    project.sandbox.write("src/sitecustomize.py", "import app");
    commit(&project.sandbox);
    project.sees_a_change();
}

#[test]
fn an_installed_copy_of_the_working_tree_is_an_error_and_another_package_is_not() {
    let command = "['python', '-c', 'import shop', '{root}']";
    let Some(project) = Project::new(command, ".venv") else { return };
    project.install("shop.py", "");
    fs::create_dir(project.packages.join("shop-1.dist-info")).unwrap();
    let installed_from = |folder: &str| {
        let url = folder.replace(' ', "%20").replace('é', "%C3%A9");
        let origin = format!(r#"{{"dir_info": {{}}, "url": "file://{url}"}}"#);
        project.install("shop-1.dist-info/direct_url.json", &origin);
        project.compare()
    };
    installed_from("/elsewhere").exits(0);
    installed_from(project.sandbox.root.to_str().unwrap()).exits(3).says("pip install -e");
}
