import { SPANS } from '../../local-cloud/endpoint/durations';

const zones = ['a', 'b', 'c'];
export const shape = { zones, members: zones.map((zone) => ({ name: `m-${zone}`, zone })), workerGroup: 'default' };
/** Every median, but for what is given by `kind` or by `kind name`. */
export const medians =
  (other = {}) =>
  (kind, name) =>
    other[`${kind} ${name}`] ?? other[kind] ?? SPANS[kind].aws[1];
