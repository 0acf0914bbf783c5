// What a pod gets when its service account names an IAM role. The names and paths are those of EKS.
import { ROLE_ANNOTATION } from '../../protocol/pod-identity';

const VOLUME = 'aws-iam-token';
const FOLDER = '/var/run/secrets/eks.amazonaws.com/serviceaccount';
const DEFAULT_TOKEN_SECONDS = 86_400;
/** The API server refuses a pod that asks for less, or for more. */
const TOKEN_SECONDS = { min: 600, max: 2 ** 32 };

export interface Annotated {
  metadata?: { annotations?: Record<string, string> };
}

interface Container {
  name: string;
  env?: { name: string }[];
  volumeMounts?: { name: string; mountPath: string }[];
}

export interface Pod extends Annotated {
  spec: {
    serviceAccountName?: string;
    volumes?: { name: string }[];
    initContainers?: Container[];
    containers?: Container[];
  };
}

export interface PatchOperation {
  op: 'add';
  path: string;
  value: unknown;
}

const setting = (object: Annotated, name: string): string | undefined =>
  object.metadata?.annotations?.[`eks.amazonaws.com/${name}`];

/** At the front, so that the container's own variables may refer to ours. */
function prepend(path: string, present: unknown[] | undefined, values: object[]): PatchOperation[] {
  if (values.length === 0) return [];
  if (!present) return [{ op: 'add', path, value: values }];
  return values.map((value, index) => ({ op: 'add', path: `${path}/${index}`, value }));
}

function tokenVolume(pod: Pod, account: Annotated): object {
  const asked = Number.parseInt(setting(pod, 'token-expiration') ?? setting(account, 'token-expiration') ?? '', 10);
  const serviceAccountToken = {
    audience: setting(account, 'audience') ?? 'sts.amazonaws.com',
    expirationSeconds: Math.min(Math.max(asked || DEFAULT_TOKEN_SECONDS, TOKEN_SECONDS.min), TOKEN_SECONDS.max),
    path: 'token',
  };
  return { name: VOLUME, projected: { sources: [{ serviceAccountToken }] } };
}

/** A JSON patch. It leaves alone what the pod sets itself, so a second pass adds nothing. */
export function patchFor(pod: Pod, account: Annotated, region: string): PatchOperation[] {
  const role = account.metadata?.annotations?.[ROLE_ANNOTATION];
  if (!role) return [];
  const skipped = (setting(pod, 'skip-containers') ?? '').split(',').map((name) => name.trim());
  // A container that sets one variable of a group gets none of that group.
  const groups: Record<string, string>[] = [
    { AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: `${FOLDER}/token` },
    { AWS_REGION: region, AWS_DEFAULT_REGION: region },
    setting(account, 'sts-regional-endpoints') === 'false' ? {} : { AWS_STS_REGIONAL_ENDPOINTS: 'regional' },
  ];

  const forContainer = ({ name, env, volumeMounts }: Container, path: string): PatchOperation[] => {
    if (skipped.includes(name)) return [];
    const variables = groups
      .filter((group) => !env?.some((variable) => Object.hasOwn(group, variable.name)))
      .flatMap((group) => Object.entries(group).map(([key, value]) => ({ name: key, value })));
    const isMounted = volumeMounts?.some((mount) => mount.name === VOLUME || mount.mountPath === FOLDER);
    const mounts = isMounted ? [] : [{ name: VOLUME, mountPath: FOLDER, readOnly: true }];
    return [...prepend(`${path}/env`, env, variables), ...prepend(`${path}/volumeMounts`, volumeMounts, mounts)];
  };

  const { volumes } = pod.spec;
  return [
    ...prepend(
      '/spec/volumes',
      volumes,
      volumes?.some(({ name }) => name === VOLUME) ? [] : [tokenVolume(pod, account)],
    ),
    ...(['initContainers', 'containers'] as const).flatMap((list) =>
      (pod.spec[list] ?? []).flatMap((container, index) => forContainer(container, `/spec/${list}/${index}`)),
    ),
  ];
}
