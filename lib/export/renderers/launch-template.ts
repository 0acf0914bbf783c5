import { isDeepStrictEqual } from 'node:util';
import { keys } from '../../protocol/layout';
import type { MachineSeed } from '../../protocol/machine-config';
import { seedOf, userData } from '../../protocol/user-data';
import { launchTemplate } from '../../resources/compute/launch-template';
import { isRef } from '../../resources/shared/refs';
import { ref } from '../../resources/shared/resource';
import { RESOURCE_TAG, type Tag, tagMap } from '../../resources/shared/tags';
import { memberGroups } from '../../spec/groups';
import { type Body, call, nested, type Value } from './hcl';
import { keyArn } from './kms';
import { restOfKey } from './names';
import { type Renderer, renderer, type Scope } from './renderer';

/** Stands for the hash of a machine configuration that Slipway has not written. */
const NOT_WRITTEN = 'not-written';

/** The provider's arguments are EC2's fields in snake case, but for these. */
const RENAMED: Record<string, string> = { Groups: 'security_groups' };

function argumentName(field: string): string {
  return RENAMED[field] ?? field.replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, '_').toLowerCase();
}

/** EC2's structures become blocks. */
function argumentsOf(structure: object, scope: Scope<unknown>): Body {
  const isStructure = (each: unknown): each is object => typeof each === 'object' && !isRef(each);
  const plain = (each: unknown): Value => (isRef(each) ? scope.value(each) : (each as Value));
  const entries = Object.entries(structure).map(([field, value]) => {
    const items: unknown[] = [value].flat();
    if (field === 'Tags') return ['tags', tagMap(value as Tag[])];
    if (field === 'KmsKeyId' && value) return ['kms_key_id', keyArn(scope.cluster, value)];
    if (items.every(isStructure))
      return [argumentName(field), nested(...items.map((each) => argumentsOf(each, scope)))];
    return [argumentName(field), Array.isArray(value) ? value.map(plain) : plain(value)];
  });
  return Object.fromEntries(entries);
}

export const launchTemplateRenderer: Renderer = renderer(launchTemplate, {
  type: 'aws_launch_template',
  attributes: { version: 'latest_version' },
  render({ name, data, seed: bootParams, tags }, scope) {
    const { cluster, known, seen } = scope;
    const key = tags[RESOURCE_TAG] ?? '';
    const group = restOfKey(key);
    const role = memberGroups(cluster.spec).some((member) => member.name === group) ? 'control-plane' : 'worker';
    const written = userData({
      ...(bootParams as MachineSeed),
      configKey: known(bootParams.configKey) ?? keys.machineConfig(cluster.id, role, NOT_WRITTEN),
      configSha256: known(bootParams.configSha256) ?? NOT_WRITTEN,
    });
    // As in an apply, only another seed is a change.
    const script =
      scope.userData && isDeepStrictEqual(seedOf(scope.userData), seedOf(written)) ? scope.userData : written;

    const [launched, latest] = [known(ref(key, 'version')), seen?.item.LatestVersionNumber];
    if (latest && String(latest) !== launched) {
      scope.note(
        `${group} launches version ${launched} of its template, and Terraform reads only the latest, ${latest}. ` +
          'It will plan a new version with the content that is in use.',
      );
    }
    // A live template names its key as the spec does.
    const respeltKeys = (data.BlockDeviceMappings ?? []).flatMap(({ Ebs }, index) =>
      typeof Ebs?.KmsKeyId === 'string' && !Ebs.KmsKeyId.startsWith('arn:')
        ? [`block_device_mappings[${index}].ebs[0].kms_key_id`]
        : [],
    );
    return {
      body: {
        name,
        user_data: call('filebase64', scope.file('user-data', 'sh', script)),
        ...argumentsOf(data, scope),
        tags,
      },
      // Slipway keeps a hash of each version in its description.
      ignoreChanges: seen && ['description', ...respeltKeys],
    };
  },
});
