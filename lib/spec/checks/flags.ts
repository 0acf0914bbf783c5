// Flags that Slipway sets itself, that would undo what it guarantees, or with which a component cannot start.

import type { Finding, Path } from '../problems';
import type { ClusterSpec } from '../schema';
import { nameWarning, type Program, valueProblem } from './flag-values';
import { finding, poolsOf } from './shared';

const OWN = 'Slipway sets this flag, and the cluster depends on its value';

const API_FLAGS: [RegExp, string][] = [
  [/^etcd-(?:servers|servers-overrides|cafile|certfile|keyfile|prefix)$/, OWN],
  [/^(?:advertise-address|bind-address|secure-port|cert-dir|client-ca-file|tls-cert-file|tls-private-key-file)$/, OWN],
  [/^(?:kubelet-client-|proxy-client-|requestheader-|encryption-provider-config$|enable-bootstrap-token-auth$)/, OWN],
  [/^service-account-(?:issuer|jwks-uri|key-file|signing-key-file|signing-endpoint)$/, OWN],
  [/^(?:authorization-mode|authorization-config|authentication-config)$/, OWN],
  [/^anonymous-auth$/, 'health checks and joining machines depend on the value that Slipway gives it'],
  [/^(?:token-auth-file)$/, 'it would let callers in past spec.access'],
  [/^(?:cloud-provider|cloud-config|insecure-port|insecure-bind-address)$/, 'the API server no longer has this flag'],
  [/^service-cluster-ip-range$/, 'use spec.network.serviceCidr'],
  [/^help$/, 'the program would exit at once'],
  [/^audit-policy-file$/, 'use spec.api.auditPolicy'],
  [/^oidc-(?:issuer-url|client-id|username-claim|groups-claim)$/, 'use spec.api.oidc'],
];

/** Of the controller manager and the scheduler. */
const CONTROLLER_FLAGS: [RegExp, string][] = [
  [/^(?:(?:authentication-|authorization-)?kubeconfig|master|secure-port|client-ca-file|requestheader-.*)$/, OWN],
  [/^(?:root-ca-file|service-account-private-key-file|cluster-signing-.*-file|use-service-account-credentials)$/, OWN],
  [/^(?:cloud-provider|cloud-config|cluster-name|allocate-node-cidrs)$/, OWN],
  [/^leader-elect(?:-resource-.*)?$/, 'members would all act at once, or not see each other'],
  [/^authorization-always-allow-paths$/, 'health checks depend on the value that it has by default'],
  [/^(?:write-config-to|version|help)$/, 'the program would exit at once'],
  [/^cluster-cidr$/, 'use spec.network.podCidr'],
  [/^service-cluster-ip-range$/, 'use spec.network.serviceCidr'],
];

/** Folders of the machine that each component's pod sees. */
const MOUNTED =
  /^\/(?:etc\/(?:kubernetes\/(?:pki|apiserver)|ssl\/certs|pki|ca-certificates)|usr\/(?:local\/)?share\/ca-certificates)\//;

const KUBELET_FLAGS: [RegExp, string][] = [
  [
    /^(?:config|kubeconfig|bootstrap-kubeconfig|cert-dir|client-ca-file|root-dir|pod-manifest-path|rotate-certificates)$/,
    OWN,
  ],
  [
    /^(?:cloud-provider|hostname-override|provider-id|node-ip|register-node|container-runtime-endpoint|cgroup-driver)$/,
    OWN,
  ],
  [/^image-credential-provider-/, OWN],
  [/^node-labels$/, "use the group's labels"],
  [/^register-with-taints$/, "use the group's taints"],
];

export function apiFlagProblem(name: string, value: string): string | undefined {
  if (name === 'disable-admission-plugins' && value.includes('NodeRestriction'))
    return 'NodeRestriction keeps a node to its own objects, and must stay on';
  return API_FLAGS.find(([pattern]) => pattern.test(name))?.[1];
}

export function kubeletFlagProblem(name: string, value: string): string | undefined {
  const opens =
    (name === 'anonymous-auth' && value !== 'false') || (name === 'authorization-mode' && value !== 'Webhook');
  if (opens) return "it would open the kubelet's API to anyone who can reach it";
  // The flags pass through an environment file, which systemd unquotes and splits at spaces.
  if (/[\s"'`\\$]/.test(value)) return "a kubelet flag's value cannot hold spaces, quotes, backslashes or $";
  return KUBELET_FLAGS.find(([pattern]) => pattern.test(name))?.[1];
}

function controllerFlagProblem(name: string, value: string): string | undefined {
  if (name === 'bind-address' && !['127.0.0.1', '0.0.0.0'].includes(value))
    return 'health checks reach it only at 127.0.0.1 or 0.0.0.0';
  const controllers = value.split(',').map((each) => each.trim());
  if (
    name === 'controllers' &&
    (!controllers.includes('*') || controllers.some((each) => /^-(?:csr|certificatesigning)/.test(each)))
  )
    return 'it must include *, and keep the controllers that approve and sign certificates, or no worker could join';
  return CONTROLLER_FLAGS.find(([pattern]) => pattern.test(name))?.[1];
}

function* componentFlags({ api, controlPlane }: ClusterSpec): Iterable<[Program, Path, string, string]> {
  const sections: [Program, Path, Record<string, string>][] = [
    ['kube-apiserver', ['api'], api.extraArgs],
    ['kube-controller-manager', ['controlPlane', 'controllerManager'], controlPlane.controllerManager.extraArgs],
    ['kube-scheduler', ['controlPlane', 'scheduler'], controlPlane.scheduler.extraArgs],
  ];
  for (const [program, at, flags] of sections) {
    for (const [name, value] of Object.entries(flags)) yield [program, [...at, 'extraArgs', name], name, value];
  }
}

export function* flagWarnings(spec: ClusterSpec): Iterable<Finding> {
  for (const [program, path, name, value] of componentFlags(spec)) {
    const warning = nameWarning(program, name);
    if (warning) yield finding(path, warning);
    const readsFile = /(?:^|-)(?:file|config)$/.test(name) && value.startsWith('/');
    const isMounted = program !== 'kube-scheduler' && MOUNTED.test(value);
    if (readsFile && !isMounted && !spec.controlPlane.files.some((file) => file.path === value)) {
      yield finding(path, `names a file that ${program} cannot see, unless it is among spec.controlPlane.files`);
    }
  }
}

export function* flagFindings(spec: ClusterSpec): Iterable<Finding> {
  for (const [program, path, name, value] of componentFlags(spec)) {
    const refusal = (program === 'kube-apiserver' ? apiFlagProblem : controllerFlagProblem)(name, value);
    const problem = refusal ? `is not allowed: ${refusal}` : valueProblem(program, name, value);
    if (problem) yield finding(path, problem);
  }
  for (const [at, { kubelet }] of poolsOf(spec)) {
    for (const [name, value] of Object.entries(kubelet.extraArgs)) {
      const problem = kubeletFlagProblem(name, value);
      if (problem) yield finding([...at, 'kubelet', 'extraArgs', name], `is not allowed: ${problem}`);
    }
  }
}
