//! What all charts share: their size, their colours and their title.

use evidence_model::LaneResult;
use maud::{Markup, PreEscaped, html};

pub(crate) const STYLE: &str = include_str!("plot.css");
/// Narrow enough that text stays readable when a phone shrinks it.
pub(super) const WIDTH: f64 = 440.0;
const COLOURS: usize = 7;

/// Whether an SVG file was drawn here, and so may be replaced.
pub fn is_ours(file: &str) -> bool {
    file.contains(r#"<svg class="plot""#) && file.contains(r#"class="paper""#)
}

/// A variant has one colour in every chart of its lane.
pub(super) fn colour(result: &LaneResult, variant: &str) -> String {
    format!("series-{}", result.rules.variants.get_index_of(variant).unwrap_or(0) % COLOURS)
}

pub(super) fn shorten(text: &str, most: usize) -> String {
    console::truncate_str(&crate::plain::plain(text), most, "…").into()
}

/// `alone` makes it a file of its own, with its styles and a background.
pub(super) fn frame(title: &str, height: f64, alone: bool, content: Markup) -> Markup {
    html! {
        svg.plot xmlns=[alone.then_some("http://www.w3.org/2000/svg")] viewBox={ "0 0 " (WIDTH) " " (height) }
            width=[alone.then_some(WIDTH * 1.4)] role="img" aria-label=(crate::plain::plain(title)) {
            @if alone {
                style { (PreEscaped(STYLE)) }
                rect.paper width="100%" height="100%" rx="6" {}
            }
            text.title x="10" y="19" { (shorten(title, 62)) }
            (content)
        }
    }
}
