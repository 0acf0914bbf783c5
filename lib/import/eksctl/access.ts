// Who may use the cluster, and which roles its pods get.

import { isClusterAdmin } from '../../spec/checks/access';
import { mappedAccess, serviceAccount, statementsOf, USER_NAME } from '../shared/access';
import type { AccessDraft, AccountDraft, ApiDraft, SpecDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { namesAddon } from './addons';

const ROLES = new Map<string, AccessDraft['role']>([
  ['AmazonEKSClusterAdminPolicy', 'admin'],
  // These two fall between Slipway's roles, and get the lesser one.
  ['AmazonEKSAdminPolicy', 'edit'],
  ['AmazonEKSAdminViewPolicy', 'view'],
  ['AmazonEKSEditPolicy', 'edit'],
  ['AmazonEKSViewPolicy', 'view'],
]);

function readPolicy(policy: Field, principal: string): AccessDraft[] {
  const name = policy.at('policyARN').required().text()?.split('/').at(-1) ?? '';
  const role = ROLES.get(name);
  if (!role)
    return policy.drop('Slipway has the roles admin, edit and view; bind a group for other rights', 'access') ?? [];
  if (name.startsWith('AmazonEKSAdmin'))
    policy.at('policyARN').change(`becomes the role ${role}, which has fewer rights`);
  const scope = policy.at('accessScope');
  const namespaces = scope
    .at('namespaces')
    .items()
    .flatMap((item) => {
      const namespace = item.text();
      return (
        (namespace?.includes('*') ? item.drop('a namespace is named exactly, without "*"', 'access') : namespace) ?? []
      );
    });
  const isScoped = scope.at('type').choice('cluster', 'namespace') === 'namespace' || !scope.at('namespaces').isEmpty;
  // With no namespace left, the role would hold in the whole cluster.
  if (isScoped && namespaces.length === 0)
    return policy.drop('it has no namespace that can be carried', 'access') ?? [];
  return [{ principal, role, namespaces }];
}

function readEntry(entry: Field): AccessDraft[] {
  if ((entry.at('type').text() ?? 'STANDARD') !== 'STANDARD')
    return entry.drop("Slipway's nodes need no access entry") ?? [];
  entry.at('kubernetesUsername').drop(USER_NAME);
  const principal = entry.at('principalARN').text() ?? '';
  const found = [
    ...entry
      .at('accessPolicies')
      .items()
      .flatMap((policy) => readPolicy(policy, principal)),
    ...mappedAccess(entry.at('principalARN'), entry.at('kubernetesGroups')),
  ];
  return found.length > 0 ? found : (entry.drop('it has no rights that can be carried', 'access') ?? []);
}

function readMapping(mapping: Field): AccessDraft[] {
  if (!mapping.at('arn').given) return mapping.drop('spec.access names each role or user by its ARN', 'access') ?? [];
  mapping.dropEach({ username: USER_NAME, noDuplicateARNs: 'entries for one principal add up' });
  const found = mappedAccess(mapping.at('arn'), mapping.at('groups'));
  return found.length > 0 ? found : (mapping.drop('it has no group that can be carried', 'access') ?? []);
}

export function readAccess(root: Field): Pick<SpecDraft, 'access' | 'creatorAccess'> {
  const config = root.at('accessConfig');
  config.at('authenticationMode').drop('spec.access is the one list of IAM principals');
  const creator = config.at('bootstrapClusterCreatorAdminPermissions');
  const isRemoved = creator.flag() === false;
  const access = [
    ...config.at('accessEntries').items().flatMap(readEntry),
    ...root.at('iamIdentityMappings').items().flatMap(readMapping),
  ];
  if (isRemoved && access.some(isClusterAdmin)) return { access, creatorAccess: 'none' };
  if (isRemoved) creator.drop('the creator stays admin, since no other admin would remain', 'access');
  return { access };
}

export function readServer(root: Field): Pick<ApiDraft, 'oidc' | 'extraArgs'> {
  const config = root.at('kubeAPIServerConfig');
  const [first, last] = ['minPort', 'maxPort'].map((key) => config.at('serviceNodePortRange').at(key).count());
  const flags: Record<string, string | undefined> = {
    'event-ttl': config.at('eventTTL').text(),
    'service-node-port-range': first || last ? `${first ?? 30_000}-${last ?? 32_767}` : undefined,
  };
  const [provider, ...others] = root.at('identityProviders').items();
  for (const other of others) other.drop('the API server takes one OpenID Connect provider', 'access');
  let oidc: ApiDraft['oidc'];
  if (provider) {
    provider.at('type').choice('oidc');
    provider.dropEach({ 'name tags': 'the provider is a setting of the API server, and no AWS resource' });
    const claims = provider
      .at('requiredClaims')
      .entries()
      .map((claim) => `${claim.key}=${claim.text()}`);
    // Without one of its claims, the provider would let more people in.
    if (claims.length > 1) provider.drop('spec.api.extraArgs can require only one claim', 'access');
    else {
      oidc = {
        issuerUrl: provider.at('issuerURL').required().text() ?? '',
        clientId: provider.at('clientID').required().text() ?? '',
        usernameClaim: provider.at('usernameClaim').text(),
        groupsClaim: provider.at('groupsClaim').text(),
      };
      flags['oidc-username-prefix'] = provider.at('usernamePrefix').text();
      flags['oidc-groups-prefix'] = provider.at('groupsPrefix').text();
      flags['oidc-required-claim'] = claims[0];
    }
  }
  return {
    oidc,
    extraArgs: Object.fromEntries(Object.entries(flags).flatMap(([flag, value]) => (value ? [[flag, value]] : []))),
  };
}

const OWN_ROLE = 'Slipway names and tags the role, and makes the service account';

/** Where an entry has each part of its rights. */
type Rights = Record<'role' | 'policies' | 'inline' | 'boundary', Field>;

function withRights(
  entry: Field,
  account: Partial<AccountDraft>,
  { role, policies, inline, boundary }: Rights,
): AccountDraft[] {
  const roleArn = role.text();
  if (roleArn) return serviceAccount(entry, { ...account, roleArn });
  const [policyArns, statements] = [policies.texts(), statementsOf(inline)];
  // The add-on brings its own service account.
  if (policyArns.length === 0 && !statements && namesAddon(entry.at('wellKnownPolicies'))) return [];
  if (!statements) boundary.drop('roles without statements share spec.iam.permissionsBoundary', 'access');
  return serviceAccount(entry, {
    ...account,
    policyArns,
    statements,
    permissionsBoundary: statements && boundary.text(),
  });
}

function readAccount(entry: Field): AccountDraft[] {
  const metadata = entry.at('metadata');
  const [namespace, name] = [metadata.at('namespace').text(), metadata.at('name').required().text()];
  metadata.dropRest(OWN_ROLE);
  entry.dropEach({
    subjectPattern: ['a role trusts one service account', 'access'],
    'roleName roleOnly tags status': OWN_ROLE,
  });
  return withRights(
    entry,
    { namespace, name },
    {
      role: entry.at('attachRoleARN'),
      policies: entry.at('attachPolicyARNs'),
      inline: entry.at('attachPolicy'),
      boundary: entry.at('permissionsBoundary'),
    },
  );
}

function readAssociation(entry: Field): AccountDraft[] {
  entry.dropEach({
    'targetRoleARN disableSessionTags policy': ['this is a feature of EKS Pod Identity', 'access'],
    'roleName permissionPolicyName createServiceAccount tags': OWN_ROLE,
  });
  const [namespace, name] = [entry.at('namespace').text(), entry.at('serviceAccountName').required().text()];
  return withRights(
    entry,
    { namespace, name },
    {
      role: entry.at('roleARN'),
      policies: entry.at('permissionPolicyARNs'),
      inline: entry.at('permissionPolicy'),
      boundary: entry.at('permissionsBoundaryARN'),
    },
  );
}

export function readIam(iam: Field): SpecDraft['iam'] {
  // Every cluster has an issuer as soon as it has a service account with a role.
  iam.at('withOIDC').flag();
  iam.dropEach({
    serviceRoleARN: ["Slipway makes the members' role, unless spec.controlPlane.instanceProfile names one", 'access'],
    'fargatePodExecutionRoleARN fargatePodExecutionRolePermissionsBoundary vpcResourceControllerPolicy':
      'this is a feature of EKS',
  });
  const boundary = iam.at('serviceRolePermissionsBoundary');
  if (boundary.given) boundary.change('bounds every role of the cluster');
  return {
    permissionsBoundary: boundary.text(),
    serviceAccounts: [
      ...iam.at('serviceAccounts').items().flatMap(readAccount),
      ...iam.at('podIdentityAssociations').items().flatMap(readAssociation),
    ],
  };
}
