use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use evidence_session_startup::applesauce::Applesauce;
use evidence_session_startup::disk::{DiskSessions, DiskState};
use evidence_session_startup::ports::{Around, Intercepted, Ports};
use evidence_session_startup::*;
use jiff::{SignedDuration, Timestamp};

/// Runs before (`false`) and after (`true`) each port call, and may make it fail.
pub type Hook = Box<dyn FnMut(&str, bool) -> Result<()>>;
/// Replaces the tool's reply to a verb.
pub type Reply = (&'static str, &'static str);

#[derive(Clone, Default)]
pub struct Spy {
    calls: Rc<RefCell<Vec<&'static str>>>,
    hook: Rc<RefCell<Option<Hook>>>,
}

impl Around for Spy {
    fn around<T>(
        &self,
        call: &'static str,
        _: usize,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let hook = |after| self.hook.borrow_mut().as_mut().map_or(Ok(()), |hook| hook(call, after));
        self.calls.borrow_mut().push(call);
        hook(false)?;
        let output = work()?;
        hook(true).map(|()| output)
    }
}

pub struct World {
    pub layout: Layout,
    pub root: PathBuf,
    pub state: PathBuf,
    pub reply: Rc<Cell<Option<Reply>>>,
    pub extra_roots: Vec<PathBuf>,
    now: Rc<Cell<Timestamp>>,
    spy: Spy,
    _folder: tempfile::TempDir,
}

pub fn in_both_layouts(test: impl Fn(World)) {
    [Layout::Single, Layout::Split].into_iter().for_each(|layout| test(World::new(layout)));
}

pub fn talk() -> Vec<u8> {
    (0..900)
        .flat_map(|turn| {
            format!("{{\"turn\":{turn},\"text\":\"and so on, and so on\"}}\n").into_bytes()
        })
        .collect()
}

pub fn broken(_: &str, _: bool) -> Result<()> {
    Err(Error::other("injected"))
}

impl World {
    /// Maintenance has just run.
    pub fn new(layout: Layout) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, state] =
            ["sessions", "state"].map(|name| folder.path().canonicalize().unwrap().join(name));
        fs::create_dir(&root).unwrap();
        let now = Rc::new(Cell::new("2026-03-01T00:00:00Z".parse().unwrap()));
        let world = Self {
            layout,
            root,
            state,
            now,
            reply: Rc::default(),
            extra_roots: vec![],
            spy: Spy::default(),
            _folder: folder,
        };
        world.started("first").shut_down().unwrap();
        world.calls();
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.jsonl"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn ports(&self, spy: Spy) -> Ports {
        let (now, reply) = (self.now.clone(), self.reply.clone());
        let tool = Applesauce(Box::new(move |arguments| match reply.get() {
            Some((verb, text)) if arguments[0] == verb => Ok(text.into()),
            _ => zlib::run(arguments),
        }));
        Ports {
            sessions: Box::new(Intercepted { port: DiskSessions, around: spy.clone() }),
            state: Box::new(Intercepted {
                port: DiskState(self.state.clone()),
                around: spy.clone(),
            }),
            tool: Box::new(Intercepted { port: tool, around: spy }),
            clock: Box::new(move || now.get()),
            recorder: Default::default(),
        }
    }

    pub fn extension(&self) -> Extension {
        let roots = [self.root.clone()].into_iter().chain(self.extra_roots.clone()).collect();
        Extension::new(self.ports(self.spy.clone()), Config { roots, layout: self.layout })
    }

    pub fn started(&self, name: &str) -> Extension {
        let mut extension = self.extension();
        extension.start(&self.path(name)).unwrap();
        extension
    }

    /// A whole session, from start-up to shutdown.
    pub fn complete(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut extension = self.started(name);
        self.write(name, content);
        extension.shut_down().unwrap();
    }

    /// A session whose process died.
    pub fn abandon(&self, name: &str) {
        self.started(name);
        self.write(name, talk());
    }

    pub fn records(&self) -> Records {
        records(&self.ports(Spy::default()), self.layout)
    }

    pub fn record(&self, name: &str) -> Option<Record> {
        self.records().remove(self.path(name).to_str().unwrap())
    }

    pub fn state_of(&self, name: &str) -> Option<(State, Option<Outcome>)> {
        self.record(name).map(|record| (record.state, record.outcome))
    }

    pub fn pass_hours(&self, hours: i64) {
        self.now.set(self.now.get() + SignedDuration::from_hours(hours));
    }

    /// The port calls since the last look.
    pub fn calls(&self) -> Vec<&'static str> {
        self.spy.calls.take()
    }

    pub fn calls_to(&self, prefix: &str) -> Vec<&'static str> {
        self.calls().into_iter().filter(|call| call.starts_with(prefix)).collect()
    }

    pub fn hook(&self, hook: impl FnMut(&str, bool) -> Result<()> + 'static) {
        self.spy.hook.replace(Some(Box::new(hook)));
    }

    pub fn unhook(&self) {
        self.spy.hook.take();
    }
}

pub fn records(ports: &Ports, layout: Layout) -> Records {
    let mut inventory = Inventory::load(ports, layout).unwrap();
    inventory.load_whole().unwrap();
    inventory.records().clone()
}

pub fn is_compressed(path: &Path) -> bool {
    fs::read(path).unwrap() != zlib::content(path).unwrap()
}

pub const COMPRESSED: Option<(State, Option<Outcome>)> =
    Some((State::Completed, Some(Outcome::Compressed)));
pub const NOT_BENEFICIAL: Option<(State, Option<Outcome>)> =
    Some((State::Completed, Some(Outcome::NotBeneficial)));
