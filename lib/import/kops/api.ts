// The API server, its name, and who may use it.
import { apiFlagProblem } from '../../spec/checks/flags';
import { isZoneId } from '../../spec/values/terms';
import { mappedAccess, serviceAccount, statementsOf, USER_NAME } from '../shared/access';
import type { AccessDraft, ApiDraft, SpecDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { concernOf } from '../shared/leftovers';
import { flagValue, kebab, OLD_GATES, securityGroupsOf } from '../shared/machines';
import { allowedSources } from '../shared/network';
import type { KopsSubnet } from './network';

/** The settings that today's API server has a flag for, and that need no file on the machine. */
const API_FLAGS = new Map([
  ...`corsAllowedOrigins defaultNotReadyTolerationSeconds defaultUnreachableTolerationSeconds deleteCollectionWorkers
    enableAggregatorRouting eventTTL goawayChance http2MaxStreamsPerConnection maxMutatingRequestsInflight
    maxRequestsInflight minRequestTimeout oidcGroupsPrefix oidcRequiredClaim oidcUsernamePrefix requestTimeout
    serviceNodePortRange tlsCipherSuites tlsMinVersion watchCache watchCacheSizes`
    .split(/\s+/)
    .map((name) => [name, kebab(name)] as const),
  ['auditLogMaxAge', 'audit-log-maxage'],
  ['auditLogMaxBackups', 'audit-log-maxbackup'],
  ['auditLogMaxSize', 'audit-log-maxsize'],
  ['compactionInterval', 'etcd-compaction-interval'],
  ['enableProfiling', 'profiling'],
  ['logLevel', 'v'],
]);

/** Admission plugins that are no longer in the API server, which would not start with them. */
const REMOVED_PLUGINS =
  /^(?:PodSecurityPolicy|PodPreset|Initializers|SecurityContextDeny|PersistentVolumeLabel|DenyEscalatingExec|DenyExecOnPrivileged)$/;

function admissionPlugins(lists: Field[]): string[] {
  return lists
    .flatMap((list) => list.items())
    .flatMap((item) => {
      const name = item.text() ?? '';
      if (REMOVED_PLUGINS.test(name)) return item.drop('Kubernetes no longer has this plugin', 'access') ?? [];
      const needsFile = name === 'EventRateLimit' || name === 'ImagePolicyWebhook';
      return (needsFile ? item.drop('this plugin needs a configuration file', 'access') : name) || [];
    });
}

function readServer(server: Field): Pick<ApiDraft, 'oidc' | 'extraArgs'> {
  const [issuerUrl, clientId] = server.at('oidcIssuerURL').given
    ? [server.at('oidcIssuerURL').text(), server.at('oidcClientID').required().text()]
    : [];
  const oidc =
    issuerUrl && clientId
      ? {
          issuerUrl,
          clientId,
          usernameClaim: server.at('oidcUsernameClaim').text(),
          groupsClaim: server.at('oidcGroupsClaim').text(),
        }
      : undefined;
  const extraArgs: Record<string, string> = {};
  const plugins = admissionPlugins(
    ['enableAdmissionPlugins', 'appendAdmissionPlugins', 'admissionControl'].map((key) => server.at(key)),
  );
  // The flag replaces kubeadm's own list, which is NodeRestriction.
  if (plugins.length > 0)
    extraArgs['enable-admission-plugins'] = [...new Set(['NodeRestriction', ...plugins])].join(',');
  server.dropEach({
    featureGates: OLD_GATES,
    runtimeConfig: 'API versions come and go with releases: set runtime-config in spec.api.extraArgs',
    auditPolicyFile: 'save the policy beside the spec, and name it in spec.api.auditPolicy',
    'cpuRequest cpuLimit memoryRequest memoryLimit image': "the API server's pod is the one that kubeadm writes",
  });
  for (const field of server.entries().filter(({ settled, children }) => !settled && children.size === 0)) {
    const isUsable =
      (oidc || !field.key.startsWith('oidc')) && !(field.key === 'oidcRequiredClaim' && field.items().length > 1);
    const flag = isUsable ? API_FLAGS.get(field.key) : undefined;
    const value = flag && flagValue(field);
    if (flag && value) extraArgs[flag] = value;
    if (flag) continue;
    const why =
      apiFlagProblem(kebab(field.key), '') ?? 'if your version has a flag for it, set that in spec.api.extraArgs';
    field.drop(why, concernOf(field));
  }
  return { oidc, extraArgs };
}

export function readApi(spec: Field, subnets: KopsSubnet[]): ApiDraft {
  const balancer = spec.at('api.loadBalancer');
  const type = balancer.at('type').choice('Public', 'Internal');
  const isInternal = type
    ? type === 'Internal'
    : subnets.length > 0 && subnets.every((each) => each.type === 'private');
  if (spec.at('api.dns').given && !balancer.given)
    spec.at('api.dns').change("the API's name points to a network load balancer, and not to the machines");
  spec.at('api.dns').dropRest('kOps has no settings here');
  if (balancer.at('class').choice('Network', 'Classic') === 'Classic')
    balancer.at('class').change('becomes a network load balancer');
  const override = balancer.at('securityGroupOverride');
  if (override.given) override.change("is used beside Slipway's own group, and not instead of it");
  const securityGroups = securityGroupsOf(
    [override, ...balancer.at('additionalSecurityGroups').items()],
    spec.at('networkID').given,
  );
  balancer.dropEach({
    'sslCertificate sslPolicy': ["TLS ends at the API server, with the cluster's own certificate", 'encryption'],
    subnets: ['Slipway chooses the subnets and addresses of the load balancer', 'access'],
    accessLog: 'the load balancer keeps no access log',
    'crossZoneLoadBalancing idleTimeoutSeconds useForInternalApi': 'Slipway configures the load balancer',
  });
  const allowed = spec.at('kubernetesApiAccess');
  const allowedCidrs = allowedSources(allowed);
  if (allowedCidrs.length === 0)
    allowed.change('lets no IPv4 address reach the API: add yours to spec.api.allowedCidrs');
  return {
    loadBalancer: isInternal ? 'internal' : 'public',
    allowedCidrs,
    securityGroups,
    ...readServer(spec.at('kubeAPIServer')),
  };
}

export function readDns(spec: Field, cluster: string): SpecDraft['dns'] {
  const type = spec.at('topology.dns.type').choice('Public', 'Private', 'None');
  const nameField = spec.at('masterPublicName');
  if (type === 'None' || cluster.endsWith('.k8s.local')) {
    spec.dropEach({ 'masterPublicName dnsZone': "without DNS, the API goes by its load balancer's name" });
    return undefined;
  }
  const given = spec
    .at('dnsZone')
    .text()
    ?.replace(/^\/hostedzone\/|\.$/g, '');
  const zone = given?.includes('.') ? given.toLowerCase() : given;
  let name = nameField.text()?.toLowerCase().replace(/\.$/, '');
  if (name && zone && !isZoneId(zone) && !`.${name}`.endsWith(`.${zone}`)) {
    name = `api.${cluster}`.endsWith(`.${zone}`) ? `api.${cluster}` : `api.${cluster}.${zone}`;
    nameField.change(`becomes ${name}, because it is not in the zone ${zone}`);
  }
  return { provider: 'route53', zone, private: type === 'Private' || undefined, name };
}

export function readAccess(spec: Field): AccessDraft[] {
  spec.at('authorization.rbac').dropRest('kOps has no settings here');
  spec.at('authorization.alwaysAllow').drop('RBAC is always on', 'access');
  spec.at('authentication.kopeio').drop('users sign in with IAM or OpenID Connect', 'access');
  const authenticator = spec.at('authentication.aws');
  if (authenticator.given)
    authenticator.change('IAM principals get their rights from spec.access, and not from the cluster');
  const entries = authenticator
    .at('identityMappings')
    .items()
    .flatMap((mapping) => {
      mapping.at('username').drop(USER_NAME);
      const found = mappedAccess(mapping.at('arn'), mapping.at('groups'));
      if (found.length === 0) mapping.drop('it has no group that can be carried', 'access');
      return found;
    });
  authenticator.dropRest('aws-iam-authenticator is not installed');
  return entries;
}

export function readIam(iam: Field): SpecDraft['iam'] {
  const legacy = iam.at('legacy').flag();
  if (legacy) iam.at('legacy').drop('machines get only the rights that they need', 'access');
  iam.at('useServiceAccountExternalPermissions').drop("Slipway decides where its own add-ons' rights come from");
  const serviceAccounts = iam
    .at('serviceAccountExternalPermissions')
    .items()
    .flatMap((entry) => {
      const statements = statementsOf(entry.at('aws.inlinePolicy'));
      const [namespace, name] = [entry.at('namespace').text(), entry.at('name').required().text()];
      return serviceAccount(entry, { namespace, name, statements, policyArns: entry.at('aws.policyARNs').texts() });
    });
  return {
    ecrPull: iam.at('allowContainerRegistry').flag() ?? (legacy || iam.conversion.byDefault('ecrPull', false)),
    permissionsBoundary: iam.at('permissionsBoundary').text(),
    serviceAccounts,
  };
}
