//! The revision's own copy of a lane supplies the programs, and today's lane says how they are
//! measured. Otherwise a new gate or filter would look like a change in the code.

use evidence_model::lane::{CounterFilter, Lane, PORT, Variant};
use evidence_model::rules::Rules;

use super::lane_text::templates;

/// The axes of `today` that the revision's copy does not have.
pub(super) fn new_axes<'a>(own: &Lane, today: &'a Lane) -> Vec<&'a String> {
    today.rules.axes.keys().filter(|axis| !own.rules.axes.contains_key(*axis)).collect()
}

/// A variant that only one of the two has stays so, and shows as added or removed.
pub(super) fn measured_like(mut own: Lane, today: &Lane) -> Lane {
    let new_axes = new_axes(&own, today);
    for (name, variant) in &mut own.variants {
        let Some(todays) = today.variants.get(name) else { continue };
        adopt_settings(variant, todays, &new_axes);
        let (rules, todays) = (&mut own.rules.variants[name], &today.rules.variants[name]);
        rules.has_no_answer = todays.has_no_answer;
        let on_new_axes = todays.filter.0.iter().filter(|(key, _)| new_axes.contains(key));
        rules.filter.0.extend(on_new_axes.map(|(key, wanted)| (key.clone(), wanted.clone())));
    }
    let mut axes = today.rules.axes.clone();
    for (axis, values) in own.rules.axes {
        axes.entry(axis).or_insert(values);
    }
    let has_port = own.variants.values().all(|variant| variant.service.is_some());
    let mut filters = today.filters.clone();
    filters.retain(|_, filter| match filter {
        CounterFilter::Files { under: Some(under), .. } => has_port || !under.uses(PORT),
        _ => true,
    });
    Lane {
        rules: Rules { axes, variants: own.rules.variants, ..today.rules.clone() },
        filters,
        build_timeout: own.build_timeout.max(today.build_timeout),
        warm_up: today.warm_up,
        budget: today.budget,
        compare: today.compare.clone(),
        ..own
    }
}

fn adopt_settings(own: &mut Variant, today: &Variant, new_axes: &[&String]) {
    // The old code may need the time that it was given then.
    let timeout = own.timeout.max(today.timeout);
    // Only today's commands say how to pass on the value of a new axis.
    if templates(today).any(|text| new_axes.iter().any(|axis| text.uses(axis))) {
        *own = today.clone();
    }
    own.timeout = timeout;
    own.observe = today.observe;
    if let (Some(own), Some(today)) = (&mut own.service, &today.service) {
        own.is_measured = today.is_measured;
    }
}
