// A worker that makes WORK short-lived strings and objects, which keeps the collector busy.
import { serve } from "../../../crates/cli/helpers/evidence_lane.mjs";

serve({
  setup: () => Number(process.env.WORK),
  measure(count) {
    const latest = new Map();
    for (let id = 0; id < count; id++) latest.set(id & 255, { id, name: `item ${id & 4095}` });
    return latest.size;
  },
});
