use evidence_harness::{Answer, Case, Lane, Recorder, Result, serve};

struct Empty;

impl Lane for Empty {
    type Fixture = usize;
    type Input = ();
    type Output = ();

    fn setup(&self, case: &Case) -> Result<usize> {
        case.count("inputs")
    }

    fn inputs(&self, count: &usize) -> Vec<()> {
        vec![(); *count]
    }

    fn measure(&self, _: &mut usize, _: &(), _: &Recorder) -> Result<()> {
        Ok(())
    }

    fn answer(&self, _: &mut usize, _: &(), (): ()) -> Result<Answer> {
        Answer::json(&())
    }
}

fn main() -> std::process::ExitCode {
    serve(Empty)
}
