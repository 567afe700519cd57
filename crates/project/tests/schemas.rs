use std::path::Path;

/// `make schemas` sets UPDATE_SCHEMAS to rewrite them.
#[test]
fn the_committed_schemas_are_current() {
    for (name, schema) in evidence_project::schema::all() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../schemas").join(name);
        let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &current).unwrap();
        }
        let committed = std::fs::read_to_string(&path).unwrap_or_default();
        assert!(committed == current, "schemas/{name} is stale; run `make schemas`");
    }
}
