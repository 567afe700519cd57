from evidence_lane import serve

serve(
    setup=lambda case: case.params["inputs"],
    inputs=range,
    measure=lambda fixture, input, recorder: None,
)
