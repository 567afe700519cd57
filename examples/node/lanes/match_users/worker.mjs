import { byFind, byMap } from "../../match.mjs";
import { serve } from "./evidence_lane.mjs";

serve({
  setup({ variant, params, counting, recorder }) {
    const ids = Array.from({ length: params.users }, (_, id) => id);
    // While counting, a getter sees each look at an id, so match.mjs needs no change.
    const watched = (/** @type {number} */ id) => ({
      name: `user ${id}`,
      get id() {
        recorder.add("id_reads");
        return id;
      },
    });
    const users = ids.map((id) => (counting ? watched(id) : { name: `user ${id}`, id }));
    return { match: variant === "by_find" ? byFind : byMap, users, ids };
  },
  measure: ({ match, users, ids }) => match(users, ids),
});
