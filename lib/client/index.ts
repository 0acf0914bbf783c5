export type { Answer, Body, Query } from '../api/contracts';
export type { Rollout, RolloutPreview, RolloutSummary } from '../api/rollout-schema';
export type { RouteName } from '../api/routes';
export type {
  Backup,
  ClusterView,
  Command,
  Connection,
  Credential,
  Diagnosis,
  Info,
  Operation,
  Plan,
  Problem,
  Recovery,
  Sweep,
  TerraformExport,
  Validation,
} from '../api/schemas';
export {
  type Call,
  type ClientOptions,
  type RolloutOptions,
  SlipwayClient,
  type SpecInput,
  type StartOptions,
} from './client';
export { ApiError } from './errors';
export type { CredentialSource, Credentials } from './signing';
