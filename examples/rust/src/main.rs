//! A parser's hot path, held to zero allocations.

use evidence_harness::{Answer, Case, CountingAllocator, Lane, Recorder, Result, serve};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::system();

type Parser = fn(&str) -> Result<u64>;

fn sum_owned(line: &str) -> Result<u64> {
    let fields: Vec<String> = line.split(',').map(String::from).collect();
    fields.iter().map(|field| Ok(field.parse::<u64>()?)).sum()
}

fn sum_borrowed(line: &str) -> Result<u64> {
    line.split(',').map(|field| Ok(field.parse::<u64>()?)).sum()
}

struct ParseLine;

impl Lane for ParseLine {
    type Fixture = (Parser, String);
    type Input = ();
    type Output = u64;

    fn setup(&self, case: &Case) -> Result<Self::Fixture> {
        let parser =
            case.variant_among(&[("owned", sum_owned as Parser), ("borrowed", sum_borrowed)])?;
        let fields: Vec<String> = (0..case.count("fields")?).map(|it| it.to_string()).collect();
        Ok((parser, fields.join(",")))
    }

    fn measure(&self, (parser, line): &mut Self::Fixture, _: &(), _: &Recorder) -> Result<u64> {
        parser(line)
    }

    fn answer(&self, _: &mut Self::Fixture, _: &(), sum: u64) -> Result<Answer> {
        Answer::json(&sum)
    }
}

fn main() -> std::process::ExitCode {
    serve(ParseLine)
}
