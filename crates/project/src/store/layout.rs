//! JSON with a field on each line and each list of numbers on one, so diffs read well and raw
//! samples stay small.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

pub(super) fn readable(content: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    content.serialize(&mut Serializer::with_formatter(&mut text, Readable::default()))?;
    text.push(b'\n');
    Ok(text)
}

#[derive(Default)]
struct Readable {
    depth: usize,
    has_fields: bool,
}

impl Readable {
    fn new_line<W: ?Sized + Write>(&self, to: &mut W) -> io::Result<()> {
        write!(to, "\n{:1$}", "", self.depth * 2)
    }
}

impl Formatter for Readable {
    fn begin_object<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        (self.depth, self.has_fields) = (self.depth + 1, false);
        to.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        to.write_all(if first { b"" } else { b"," })?;
        self.new_line(to)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(b": ")
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.has_fields = true;
        Ok(())
    }

    fn end_object<W: ?Sized + Write>(&mut self, to: &mut W) -> io::Result<()> {
        self.depth -= 1;
        if self.has_fields {
            self.new_line(to)?;
        }
        to.write_all(b"}")
    }
}
