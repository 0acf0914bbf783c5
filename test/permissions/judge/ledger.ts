// What IAM would know about each resource at the time of a call, rebuilt by replaying the log. A deleted resource is
// not forgotten: the code expects a refusal for what has gone, and a repeated delete is judged like the first.

import type { PolicyDocument } from '../../../lib/resources/identity/documents';
import { CLUSTER_ID_TAG, RESOURCE_TAG } from '../../../lib/resources/shared/tags';
import { list, type Params, requestedTags, structures, under } from '../../../local-cloud/endpoint/call';
import type { LoggedCall } from '../../../local-cloud/endpoint/call-log';
import { type Evidence, parsePolicy, type Tags } from './evidence';

interface Role {
  boundary?: string;
  policies: Record<string, PolicyDocument>;
}

export const groupKey = (name: string): string => `group/${name}`;

/** The IAM entity that a call is about, as `role/NAME`, `instance-profile/NAME` or `oidc-provider/URL`. */
export function iamKey(params: Params): string | undefined {
  if (params.InstanceProfileName) return `instance-profile/${params.InstanceProfileName}`;
  if (params.RoleName) return `role/${params.RoleName}`;
  if (params.Url) return `oidc-provider/${params.Url.replace('https://', '')}`;
  return params.OpenIDConnectProviderArn?.replace(/^(?:[^:]*:){5}/, '');
}

export function removedTagKeys(params: Params): string[] {
  return [...list(params, 'TagKeys.member'), ...Object.keys(requestedTags(params))];
}

export function templateNamedBy(params: Params): Params | undefined {
  const prefixes = ['LaunchTemplate', 'MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification'];
  return prefixes.map((prefix) => under(params, prefix)).find((each) => each.LaunchTemplateId);
}

export class Ledger {
  private readonly tags = new Map<string, Tags>();
  private readonly paths = new Map<string, string>();
  readonly roles = new Map<string, Role>();
  readonly roleOfProfile = new Map<string, string>();
  /** The data of each launch template's newest version. */
  readonly templates = new Map<string, Params>();
  readonly templateOfGroup = new Map<string, string>();
  readonly vpcOfSubnet = new Map<string, string>();
  /** The ids that an association joins. */
  readonly related = new Map<string, string[]>();
  /** What each session was opened with, by its id. */
  readonly sessions = new Map<string, { roleArn: string; policy?: PolicyDocument }>();
  /** The KMS key of each `bucket/key` that has one. */
  readonly objectKeys = new Map<string, string | undefined>();

  constructor(readonly evidence: Evidence) {}

  tagsOf(key: string): Tags {
    return this.tags.get(key) ?? this.evidence.ec2Tags[key] ?? {};
  }

  arn(service: string, resource: string, { region, accountId } = this.evidence.stack): string {
    return `arn:${this.evidence.stack.partition}:${service}:${region}:${accountId}:${resource}`;
  }

  globalArn(service: string, resource: string, accountId = ''): string {
    return `arn:${this.evidence.stack.partition}:${service}::${accountId}:${resource}`;
  }

  iamArn(key: string, path = this.paths.get(key) ?? '/'): string {
    return this.globalArn('iam', key.replace('/', path), this.evidence.stack.accountId);
  }

  groupOfInstance(instanceId: string): string | undefined {
    const tags = this.tagsOf(instanceId);
    const same = (name: string): boolean =>
      [CLUSTER_ID_TAG, RESOURCE_TAG].every((tag) => this.tagsOf(groupKey(name))[tag] === tags[tag]);
    return [...this.templateOfGroup.keys()].find(same);
  }

  roleOfTemplate(templateId: string | undefined): string | undefined {
    const { Name, Arn } = under(this.templates.get(templateId) ?? {}, 'IamInstanceProfile');
    return this.roleOfProfile.get(Name ?? Arn?.split('/').at(-1));
  }

  roleOfInstance(instanceId: string): string | undefined {
    return this.roleOfTemplate(this.templateOfGroup.get(this.groupOfInstance(instanceId)));
  }

  /** Call after judging the call. */
  note(call: LoggedCall): void {
    const tookEffect = ['after', 'crash'].includes(call.fault) || (!call.error && call.fault !== 'empty');
    if (!tookEffect) return;
    const params = call.params as Params;
    for (const key of this.subjectsOf(call)) this.noteTags(key, call.action, params);
    if (call.service === 'ec2') this.noteEc2(call.created, params);
    if (call.service === 'iam') this.noteIam(call.action, params);
    if (call.action === 'AssumeRole') {
      this.sessions.set(call.created, { roleArn: params.RoleArn, policy: params.Policy && parsePolicy(params.Policy) });
    }
    if (call.service === 'autoscaling' && templateNamedBy(params)) {
      this.templateOfGroup.set(params.AutoScalingGroupName, templateNamedBy(params).LaunchTemplateId);
    }
    if (/^(PutObject|CopyObject|CreateMultipartUpload)$/.test(call.action)) {
      this.objectKeys.set(`${params.Bucket}/${params.Key}`, params['x-amz-server-side-encryption-aws-kms-key-id']);
    }
  }

  private subjectsOf({ service, action, created, params }: LoggedCall): string[] {
    const form = params as Params;
    if (!/Tag|^(Create|Allocate|Run)/i.test(action) || /^(Describe|List|Get)/.test(action)) return [];
    if (service === 'iam') return [iamKey(form) ?? []].flat();
    if (service === 'autoscaling') {
      const name = form.AutoScalingGroupName ?? structures(form, 'Tags.member')[0]?.ResourceId;
      return [groupKey(name)];
    }
    if (created) return [created];
    const classic = [...list(form, 'LoadBalancerNames.member'), form.LoadBalancerName ?? []].flat();
    return [...list(form, 'ResourceId'), ...list(form, 'ResourceArns.member'), ...classic];
  }

  private noteTags(key: string, action: string, params: Params): void {
    const tags = { ...(this.tags.get(key) ?? (/Tag/i.test(action) ? this.tagsOf(key) : {})) };
    if (/^(Delete|Remove|Untag)/.test(action)) for (const name of removedTagKeys(params)) delete tags[name];
    else Object.assign(tags, requestedTags(params));
    this.tags.set(key, tags);
  }

  private noteEc2(created: string | undefined, params: Params): void {
    const data = under(params, 'LaunchTemplateData');
    if (Object.keys(data).length > 0) this.templates.set(params.LaunchTemplateId ?? created, data);
    if (created?.startsWith('subnet-')) this.vpcOfSubnet.set(created, params.VpcId);
    if (created?.includes('assoc-')) {
      const kept = (this.related.get(params.AssociationId) ?? []).filter((id) => !id.startsWith('rtb-'));
      const named = [params.RouteTableId, params.SubnetId, params.AllocationId, params.NetworkInterfaceId];
      this.related.set(created, [...kept, ...named.filter(Boolean)]);
    }
  }

  private noteIam(action: string, params: Params): void {
    if (params.Path) this.paths.set(iamKey(params), params.Path);
    if (action === 'CreateRole') this.roles.set(params.RoleName, { policies: {} });
    if (action === 'AddRoleToInstanceProfile') this.roleOfProfile.set(params.InstanceProfileName, params.RoleName);
    const role = this.roles.get(params.RoleName);
    if (role && params.PermissionsBoundary) role.boundary = params.PermissionsBoundary;
    // DeleteRolePolicy is not replayed: an ended machine's last calls may be logged after it.
    if (role && action === 'PutRolePolicy') role.policies[params.PolicyName] = parsePolicy(params.PolicyDocument);
  }
}
