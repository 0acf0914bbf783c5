// The `Cluster` construct's functions. They are deployed with the app that uses it, and not with Slipway's stack.
export { isComplete, onEvent } from '../lib/deploy/cluster-resource';
