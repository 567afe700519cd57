//! Reading Callgrind's reports, as written with addresses and without compression.

use std::collections::HashMap;

use indexmap::IndexMap;

/// An executable or a library, and a symbol in it.
pub(super) type FunctionName = (String, String);

#[derive(Default)]
pub(super) struct Function {
    /// The instructions that ran at each address, which is relative to the object.
    pub own: HashMap<u64, u64>,
    /// The instructions inside its calls from each caller and address. A caller is an index.
    pub callers: HashMap<(usize, u64), u64>,
}

#[derive(Default)]
pub(super) struct CallGraph(pub IndexMap<FunctionName, Function>);

impl CallGraph {
    /// Adds one report. A line that it does not know is passed over.
    pub fn add(&mut self, report: &str) {
        let (mut object, mut called_object) = ("", None);
        let (mut function, mut called, mut is_call) = (None, None::<usize>, false);
        for line in report.lines() {
            if let Some((address, cost)) = cost_line(line) {
                match (function, called.filter(|_| std::mem::take(&mut is_call))) {
                    (Some(caller), Some(called)) => {
                        *self.0[called].callers.entry((caller, address)).or_default() += cost;
                    }
                    (Some(function), None) => {
                        *self.0[function].own.entry(address).or_default() += cost
                    }
                    (None, _) => {}
                }
                continue;
            }
            match line.split_once('=') {
                Some(("ob", name)) => object = name,
                Some(("cob", name)) => called_object = Some(name),
                Some(("fn", name)) => function = Some(self.index_of(object, name)),
                Some(("cfn", name)) => {
                    called = Some(self.index_of(called_object.take().unwrap_or(object), name))
                }
                Some(("calls", _)) => is_call = true,
                _ => {}
            }
        }
    }

    fn index_of(&mut self, object: &str, symbol: &str) -> usize {
        let entry = self.0.entry((object.into(), symbol.into()));
        let index = entry.index();
        entry.or_default();
        index
    }
}

/// Such as `0x1139 42`. A cost of zero may be left out.
fn cost_line(line: &str) -> Option<(u64, u64)> {
    let mut words = line.strip_prefix("0x")?.split(' ');
    let address = u64::from_str_radix(words.next()?, 16).ok()?;
    Some((address, words.next().and_then(|cost| cost.parse().ok()).unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_after_a_call_is_that_calls_cost_and_not_the_callers_own() {
        let mut graph = CallGraph::default();
        graph.add(
            "ob=app\nfn=main\n0x10 3\ncob=libc\ncfn=strlen\ncalls=2 0x90\n0x14 50\n0x18 4\n\
             cfn=helper\ncalls=1 0x30\n0x1c 7\nob=libc\nfn=strlen\n0x90 50\ntotals: 57\n",
        );
        let of = |object: &str, symbol: &str| &graph.0[&(object.to_string(), symbol.to_string())];
        assert_eq!(of("app", "main").own, [(0x10, 3), (0x18, 4)].into());
        assert_eq!(of("libc", "strlen").callers, [((0, 0x14), 50)].into());
        assert_eq!(of("app", "helper").callers, [((0, 0x1c), 7)].into());
    }
}
