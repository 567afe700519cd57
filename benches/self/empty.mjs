import { serve } from "./evidence_lane.mjs";

serve({ setup() {}, measure() {} });
