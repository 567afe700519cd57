/**
 * @typedef {{id: number, name: string}} User
 * @typedef {(users: User[], ids: number[]) => (string | undefined)[]} Matcher
 */

/**
 * It looks linear, but `find` walks the users for every id.
 * @type {Matcher}
 */
export const byFind = (users, ids) => ids.map((id) => users.find((user) => user.id === id)?.name);

/** @type {Matcher} */
export const byMap = (users, ids) => {
  const names = new Map(users.map((user) => [user.id, user.name]));
  return ids.map((id) => names.get(id));
};
