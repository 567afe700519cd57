//! A lane after its file has been checked: durations are parsed, commands are split into words,
//! and each variant has the settings that it inherits.

mod checked;
mod choice;
mod command_line;
mod shell_guard;
mod shell_syntax;
mod shell_words;
mod source;
mod template;

pub use checked::{
    Checkout, Command, CompareSettings, CounterFilter, Lane, Service, Subject, Variables, Variant,
};
pub use choice::Choice;
pub use command_line::CommandLine;
pub use source::LaneSource;
pub use template::{
    BUILD_NAMES, FIXED_NAMES, PORT, Placeholders, ROOT, Template, escape_placeholders,
    is_identifier,
};
