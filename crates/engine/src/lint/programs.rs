//! Checks on variants and on the programs that a lane starts.

use evidence_analysis::formula::duration;
use evidence_harness::spec::{LaneSpec, Program, Service, Variant};
use indexmap::IndexMap;

use super::{Checked, Problem, filter, require};
use crate::template::{FIXED_NAMES, Names};

pub(super) fn lane(spec: &LaneSpec) -> Checked {
    let durations = [
        ("timeout", &spec.timeout),
        ("build_timeout", &spec.build_timeout),
        ("warmup", &spec.warmup),
        ("budget", &spec.budget),
    ];
    durations.into_iter().try_for_each(|(key, text)| length_of_time(key, text))?;
    let served = spec.service.is_some() || spec.variants.values().all(|it| it.service.is_some());
    let scope = Scope::new(spec, served, spec.shell);
    scope.build(&spec.build)?;
    scope.build(&spec.compare.build).map_err(|problem| problem.under(&["compare"]))?;
    scope.programs([
        ("setup", &spec.setup),
        ("prepare", &spec.prepare),
        ("cleanup", &spec.cleanup),
    ])?;
    scope.surroundings(&spec.service, &spec.env)?;
    for (name, counter) in &spec.counters {
        scope
            .text("under", &counter.under)
            .map_err(|problem| problem.under(&["counters", name]))?;
    }
    for (name, each) in &spec.variants {
        variant(each, spec).map_err(|problem| problem.under(&["variants", name]))?;
    }
    Ok(())
}

fn variant(variant: &Variant, spec: &LaneSpec) -> Checked {
    require(variant.command.is_some() != variant.worker.is_some(), &[], || {
        "a variant needs either a `command` or a `worker`".into()
    })?;
    let for_commands = [
        ("stdin", variant.stdin.is_some()),
        ("exit_codes", variant.exit_codes.is_some()),
        ("answer_file", variant.answer_file.is_some()),
    ];
    for (key, is_set) in for_commands {
        require(!is_set || variant.command.is_some(), &[key], || {
            format!("`{key}` is for a `command`; remove it from this worker")
        })?;
    }
    for (key, program) in [("setup", &variant.setup), ("cleanup", &variant.cleanup)] {
        require(program.is_none() || !spec.share_setup, &[key], || {
            format!(
                "with `share_setup` the variants share one `{key}`; move it to the top of the file"
            )
        })?;
    }
    require(variant.exit_codes.as_ref().is_none_or(|it| !it.is_empty()), &["exit_codes"], || {
        "list at least one exit code".into()
    })?;
    length_of_time("timeout", &variant.timeout)?;
    filter(&variant.filter, spec)?;
    for (axis, selector) in &variant.filter.0 {
        let runs =
            spec.axes.get(axis).is_none_or(|values| values.iter().any(|it| selector.admits(it)));
        require(runs, &["where", axis], || {
            format!("no value of `{axis}` meets this, so the variant would never run; correct it")
        })?;
    }
    let served = spec.service.is_some() || variant.service.is_some();
    let scope = Scope::new(spec, served, spec.shell || variant.shell);
    scope.build(&variant.build)?;
    scope.programs([
        ("command", &variant.command),
        ("worker", &variant.worker),
        ("setup", &variant.setup),
        ("prepare", &variant.prepare),
        ("cleanup", &variant.cleanup),
    ])?;
    scope.text("stdin", &variant.stdin)?;
    scope.text("answer_file", &variant.answer_file)?;
    scope.surroundings(&variant.service, &variant.env)
}

fn length_of_time(key: &str, text: &Option<String>) -> Checked {
    text.as_deref().map(duration).transpose().map(drop).map_err(|why| Problem::at(&[key], why))
}

/// The placeholders that a lane's or a variant's programs may use, with stand-in values.
struct Scope {
    names: Names,
    shell: bool,
}

impl Scope {
    fn new(spec: &LaneSpec, served: bool, shell: bool) -> Self {
        let fixed = FIXED_NAMES.into_iter().filter(|name| served || *name != "port");
        let names = fixed.chain(spec.axes.keys().map(String::as_str));
        Self { names: names.map(|name| (name, "x")).collect(), shell }
    }

    fn programs<const N: usize>(&self, programs: [(&str, &Option<Program>); N]) -> Checked {
        for (key, program) in programs {
            let words = program.as_ref().map(|program| self.names.words(program, self.shell));
            words.transpose().map_err(|why| Problem::at(&[key], why))?;
        }
        Ok(())
    }

    /// `build` runs once, so it cannot depend on a cell.
    fn build(&self, build: &Option<Program>) -> Checked {
        if build.is_none() {
            return Ok(());
        }
        let names = ["root", "seed", "evidence"].into_iter().map(|name| (name, "x")).collect();
        Self { names, shell: self.shell }.programs([("build", build)])
    }

    fn text(&self, key: &str, text: &Option<String>) -> Checked {
        let filled = text.as_ref().map(|text| self.names.fill(text));
        filled.transpose().map(drop).map_err(|why| Problem::at(&[key], why))
    }

    fn surroundings(&self, service: &Option<Service>, env: &IndexMap<String, String>) -> Checked {
        if let Some(Service { command, ready }) = service {
            let checked = self.programs([("command", &Some(command.clone())), ("ready", ready)]);
            checked.map_err(|problem| problem.under(&["service"]))?;
        }
        for (name, value) in env {
            require(!name.is_empty() && !name.contains('='), &["env", name], || {
                "a variable needs a name without `=`".into()
            })?;
            self.names.fill(value).map_err(|why| Problem::at(&["env", name], why))?;
        }
        Ok(())
    }
}
