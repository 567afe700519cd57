//! From the plain types of a lane file to a checked lane. Every mistake is found here, before
//! anything runs.

use std::path::Path;
use std::time::Duration;

use evidence_model::formula::duration;
use evidence_model::lane::{
    BUILD_NAMES, Command, CommandLine, CompareSettings, CounterFilter, FIXED_NAMES, Lane, PORT,
    Service, Subject, Template, Variables, Variant,
};
use evidence_model::rules::{VariantRules, validate};
use evidence_model::{Checked, Problem, Rules, require};
use indexmap::IndexMap;

use super::spec::{CounterSpec, LaneSpec, Program, ServiceSpec, VariantSpec};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_BUILD_TIMEOUT: Duration = Duration::from_secs(1800);
const DEFAULT_WARM_UP: Duration = Duration::from_millis(2);

pub(super) fn lane(name: &str, spec: &LaneSpec, folder: &Path) -> Checked<Lane> {
    let rules = rules(spec);
    validate::all(&rules)?;
    let has_port = spec.service.is_some() || spec.variants.values().all(|it| it.service.is_some());
    let parser = Parser::new(spec, has_port, spec.shell);
    let shared = Inherited::of(spec, &parser)?;
    let mut variants = IndexMap::new();
    for (name, written) in &spec.variants {
        let converted = variant(written, spec, &shared).map_err(|it| it.under(&["variants", name]));
        variants.insert(name.clone(), converted?);
    }
    let mut filters = IndexMap::new();
    for (name, written) in &spec.counters {
        let converted = parser.filter(written).map_err(|it| it.under(&["counters", name]));
        filters.insert(name.clone(), converted?);
    }
    Ok(Lane {
        name: name.into(),
        folder: folder.into(),
        start_in: spec.folder.clone(),
        source: Default::default(),
        is_built_in: false,
        rules,
        variants,
        filters,
        build: parser.build(&spec.build)?,
        env: shared.env,
        share_setup: spec.share_setup,
        build_timeout: length_of_time("build_timeout", &spec.build_timeout)?
            .unwrap_or(DEFAULT_BUILD_TIMEOUT),
        warm_up: length_of_time("warmup", &spec.warmup)?.unwrap_or(DEFAULT_WARM_UP),
        budget: length_of_time("budget", &spec.budget)?,
        compare: CompareSettings {
            under_test: spec.compare.under_test,
            build: parser.build(&spec.compare.build).map_err(|it| it.under(&["compare"]))?,
            evidence: spec.compare.evidence.clone(),
            shared: spec.compare.shared.iter().map(Into::into).collect(),
        },
    })
}

/// The rules as written, not yet checked.
pub fn rules(spec: &LaneSpec) -> Rules {
    let variant = |written: &VariantSpec| VariantRules {
        filter: written.filter.clone(),
        note: written.note.clone(),
        has_no_answer: !written.answer.or(spec.answer).unwrap_or(true),
        cases: None,
    };
    Rules {
        about: spec.about.clone(),
        same_answer: spec.same_answer.unwrap_or(true),
        instructions: spec.instructions,
        axes: spec.axes.clone(),
        sizes: spec.sizes.clone(),
        variants: spec.variants.iter().map(|(name, it)| (name.clone(), variant(it))).collect(),
        counters: spec.counters.keys().cloned().collect(),
        tolerance: spec.tolerance.clone(),
        check: spec.check.filter.clone(),
        gates: spec.gates.clone(),
        tables: spec.tables.iter().map(|(name, it)| (name.clone(), it.clone().into())).collect(),
    }
}

/// The settings at the top of the file, which a variant has unless it replaces them.
struct Inherited {
    env: Variables,
    timeout: Duration,
}

impl Inherited {
    fn of(spec: &LaneSpec, parser: &Parser) -> Checked<Self> {
        // Each variant parses these again, with its own `shell`. Checking them here first makes an
        // error point at the top of the file.
        parser.program("setup", &spec.setup)?;
        parser.program("prepare", &spec.prepare)?;
        parser.program("cleanup", &spec.cleanup)?;
        parser.service(spec.service.as_ref())?;
        let timeout = length_of_time("timeout", &spec.timeout)?.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Self { env: parser.variables(&spec.env)?, timeout })
    }
}

fn variant(own: &VariantSpec, lane: &LaneSpec, inherited: &Inherited) -> Checked<Variant> {
    let service = own.service.as_ref().or(lane.service.as_ref());
    let parser = Parser::new(lane, service.is_some(), lane.shell || own.shell);
    let subject = subject(own, &parser)?;
    for (key, program) in [("setup", &own.setup), ("cleanup", &own.cleanup)] {
        require(program.is_none() || !lane.share_setup, &[key], || {
            format!(
                "with `share_setup` the variants share one `{key}`; move it to the top of the file"
            )
        })?;
    }
    require(
        own.answer_file.is_none() || own.answer.or(lane.answer) != Some(false),
        &["answer_file"],
        || "with `answer = false` there is no answer to read; remove one of the two".into(),
    )?;
    let hook = |key, own: &Option<Program>, shared| {
        parser.program(key, if own.is_some() { own } else { shared })
    };
    Ok(Variant {
        subject,
        build: parser.build(&own.build)?,
        setup: hook("setup", &own.setup, &lane.setup)?,
        prepare: hook("prepare", &own.prepare, &lane.prepare)?,
        cleanup: hook("cleanup", &own.cleanup, &lane.cleanup)?,
        service: parser.service(service)?,
        env: [inherited.env.clone(), parser.variables(&own.env)?].concat(),
        timeout: length_of_time("timeout", &own.timeout)?.unwrap_or(inherited.timeout),
        observe: own.observe.or(lane.observe.then_some(true)),
    })
}

fn subject(variant: &VariantSpec, parser: &Parser) -> Checked<Subject> {
    match (parser.program("command", &variant.command)?, parser.program("worker", &variant.worker)?)
    {
        (Some(program), None) => {
            let exit_codes = variant.exit_codes.clone().unwrap_or(vec![0]);
            require(!exit_codes.is_empty(), &["exit_codes"], || {
                "list at least one exit code".into()
            })?;
            let stdin = parser.text("stdin", &variant.stdin)?;
            let answer_file = parser.text("answer_file", &variant.answer_file)?;
            Ok(Subject::Command(Command { program, stdin, exit_codes, answer_file }))
        }
        (None, Some(program)) => {
            let for_commands = [
                ("stdin", variant.stdin.is_some()),
                ("exit_codes", variant.exit_codes.is_some()),
                ("answer_file", variant.answer_file.is_some()),
            ];
            for (key, is_set) in for_commands {
                require(!is_set, &[key], || {
                    format!("`{key}` is for a `command`; remove it from this worker")
                })?;
            }
            Ok(Subject::Worker(program))
        }
        _ => Err(Problem::at(&[], "a variant needs either a `command` or a `worker`")),
    }
}

fn length_of_time(key: &str, text: &Option<String>) -> Checked<Option<Duration>> {
    text.as_deref().map(duration).transpose().map_err(|why| Problem::at(&[key], why))
}

/// Parses commands and text with the placeholders that a lane or a variant may use.
struct Parser<'a> {
    placeholders: Vec<&'a str>,
    shell: bool,
}

impl<'a> Parser<'a> {
    fn new(spec: &'a LaneSpec, has_port: bool, shell: bool) -> Self {
        let fixed = FIXED_NAMES.into_iter().filter(|name| has_port || *name != PORT);
        Self { placeholders: fixed.chain(spec.axes.keys().map(String::as_str)).collect(), shell }
    }

    fn command_line(&self, key: &str, program: &Program) -> Checked<CommandLine> {
        let parsed = match program {
            Program::Line(line) => CommandLine::from_line(line, self.shell, &self.placeholders),
            Program::Words(words) => CommandLine::from_words(words, &self.placeholders),
        };
        parsed.map_err(|why| Problem::at(&[key], why))
    }

    fn program(&self, key: &str, program: &Option<Program>) -> Checked<Option<CommandLine>> {
        program.as_ref().map(|program| self.command_line(key, program)).transpose()
    }

    fn build(&self, build: &Option<Program>) -> Checked<Option<CommandLine>> {
        Self { placeholders: BUILD_NAMES.into(), shell: self.shell }.program("build", build)
    }

    fn text(&self, key: &str, text: &Option<String>) -> Checked<Option<Template>> {
        let parsed = text.as_ref().map(|text| Template::parse(text, &self.placeholders));
        parsed.transpose().map_err(|why| Problem::at(&[key], why))
    }

    fn service(&self, service: Option<&ServiceSpec>) -> Checked<Option<Service>> {
        let convert = |written: &ServiceSpec| {
            let command = self.command_line("command", &written.command)?;
            Ok(Service {
                command,
                ready: self.program("ready", &written.ready)?,
                is_measured: written.measured.unwrap_or(true),
            })
        };
        service.map(convert).transpose().map_err(|problem: Problem| problem.under(&["service"]))
    }

    fn variables(&self, env: &IndexMap<String, String>) -> Checked<Variables> {
        let convert = |(name, value): (&String, &String)| {
            require(!name.is_empty() && !name.contains('='), &["env", name], || {
                "a variable needs a name without `=`".into()
            })?;
            let value = Template::parse(value, &self.placeholders);
            Ok((name.clone(), value.map_err(|why| Problem::at(&["env", name], why))?))
        };
        env.iter().map(convert).collect()
    }

    fn filter(&self, counter: &CounterSpec) -> Checked<CounterFilter> {
        let under = self.text("under", &counter.under)?;
        match (under.is_some() || !counter.calls.is_empty(), &counter.statements) {
            (true, None) => Ok(CounterFilter::Files { calls: counter.calls.clone(), under }),
            (false, Some(text)) => Ok(CounterFilter::Statements(text.clone())),
            _ => {
                Err(Problem::at(&[], "a counter needs either `calls` and `under`, or `statements`"))
            }
        }
    }
}
