import { serve } from "./evidence_lane.mjs";

serve({
  setup: ({ params }) => Number(params.inputs),
  inputs: (count) => Array(count).fill(null),
  measure() {},
});
