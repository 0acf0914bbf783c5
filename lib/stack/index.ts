export type { DeploySettings } from '../deploy/settings';
export type { Caller } from './callers';
export { Cluster, type ClusterProps } from './cluster';
export type { Allowed, ExistingState, SlipwayProps } from './props';
export { Slipway } from './slipway';
export { SlipwayStack, type SlipwayStackProps } from './stack';
