from evidence_lane import serve

serve(setup=lambda case: None, measure=lambda fixture, input, recorder: None)
