// The routes of the HTTP API. Pure: the stack, the handlers, the client and the OpenAPI document all read it.
//
// IAM decides by method and path. So everything that concerns one cluster is under /clusters/{name}, and a policy for
// /clusters/ci-* reaches no other cluster. No operator's POST route ends in a parameter, which the wildcard in a
// viewer's policy could match.

export type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';

export interface Route {
  method: Method;
  /** With parameters in braces, as API Gateway and OpenAPI write them. */
  path: string;
  /** The Lambda function that serves it. */
  function: 'api' | 'credential';
  /** The least of the two caller policies that allows it. An operator may do all that a viewer may. */
  caller: 'viewer' | 'operator';
}

function route(method: Method, path: string, caller: Route['caller'], served: Route['function'] = 'api'): Route {
  return { method, path, caller, function: served };
}

export const routes = {
  getInfo: route('GET', '/info', 'viewer'),
  listClusters: route('GET', '/clusters', 'viewer'),
  createCluster: route('POST', '/clusters', 'operator'),
  getCluster: route('GET', '/clusters/{name}', 'viewer'),
  putCluster: route('PUT', '/clusters/{name}', 'operator'),
  deleteCluster: route('DELETE', '/clusters/{name}', 'operator'),
  listOperations: route('GET', '/clusters/{name}/operations', 'viewer'),
  getOperation: route('GET', '/clusters/{name}/operations/{id}', 'viewer'),
  cancelOperation: route('POST', '/clusters/{name}/cancel', 'operator'),
  refreshStatus: route('POST', '/clusters/{name}/status', 'viewer'),
  getCommand: route('GET', '/clusters/{name}/commands/{id}', 'viewer'),
  getValidation: route('GET', '/clusters/{name}/validation', 'viewer'),
  listMachines: route('GET', '/clusters/{name}/machines', 'viewer'),
  getConnection: route('GET', '/clusters/{name}/connection', 'viewer'),
  // The cluster's own `access` list decides who gets one, and with which rights.
  createCredential: route('POST', '/clusters/{name}/credential', 'viewer', 'credential'),
  planCluster: route('POST', '/clusters/{name}/plan', 'viewer'),
  getIamPolicy: route('POST', '/clusters/{name}/iam-policy', 'viewer'),
  exportTerraform: route('POST', '/clusters/{name}/export/terraform', 'viewer'),
  putUpload: route('PUT', '/clusters/{name}/uploads/{sha256}', 'operator'),
  listBackups: route('GET', '/clusters/{name}/backups', 'viewer'),
  takeBackup: route('POST', '/clusters/{name}/backups', 'operator'),
  restoreCluster: route('POST', '/clusters/{name}/restore', 'operator'),
  drillCluster: route('POST', '/clusters/{name}/drill', 'operator'),
  defragCluster: route('POST', '/clusters/{name}/defrag', 'operator'),
  rollCluster: route('POST', '/clusters/{name}/roll', 'operator'),
  rotateKeys: route('POST', '/clusters/{name}/rotate', 'operator'),
  stopCluster: route('POST', '/clusters/{name}/stop', 'operator'),
  startCluster: route('POST', '/clusters/{name}/start', 'operator'),
  // A POST, since a viewer may GET everything, and machines' logs are for operators.
  diagnoseCluster: route('POST', '/clusters/{name}/diagnosis', 'operator'),
  // Here {name} is a pattern, with `_` for any text. A policy that allows the pattern allows every name that it matches.
  previewRollout: route('POST', '/clusters/{name}/rollouts/preview', 'viewer'),
  startRollout: route('POST', '/clusters/{name}/rollouts', 'operator'),
  cancelRollout: route('POST', '/clusters/{name}/rollouts/{id}/cancel', 'operator'),
  listRollouts: route('GET', '/rollouts', 'viewer'),
  getRollout: route('GET', '/rollouts/{id}', 'viewer'),
  startSweep: route('POST', '/sweep', 'operator'),
  getSweep: route('GET', '/sweep/{id}', 'viewer'),
  recoverClusters: route('POST', '/recover', 'operator'),
} satisfies Record<string, Route>;

export type RouteName = keyof typeof routes;

/** A path cannot hold the `*` of a pattern of names, which IAM would read too. No name has a `_`. */
export const patternInPath = (pattern: string): string => pattern.replaceAll('*', '_');
export const patternFromPath = (segment: string): string => segment.replaceAll('_', '*');
