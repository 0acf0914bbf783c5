// The company's CAs and its registries' secrets. No function can read a secret's value: only machines do.
import { DescribeSecretCommand } from '@aws-sdk/client-secrets-manager';
import { emptyAnswer, unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { secretsManager } from '../../aws/secrets-manager';
import { messageOf } from '../../failure';
import { keys } from '../../protocol/layout';
import { onObjects } from '../../resources/identity/permissions';
import { cleanCertificates } from '../../spec/certificates';
import { uploadedSha256 } from '../../spec/files';
import { isAllowed, type StackSettings } from '../../stack-settings';
import { tryCheck } from './findings';
import { notAllowed } from './machines-rules';
import type { Findings, PreflightInput } from './types';

async function secretProblem(stack: StackSettings, SecretId: string): Promise<string | undefined> {
  if (!isAllowed(stack.allowed.secrets ?? [], SecretId))
    return `${notAllowed(stack, 'secrets', SecretId)} --allowed-secrets`;
  if (SecretId.split(':')[3] !== stack.region) return `${SecretId} is not in ${stack.region}: name a replica there`;
  const secret = await unless(secretsManager().send(new DescribeSecretCommand({ SecretId })), 'ResourceNotFound');
  if (!secret) return `the secret ${SecretId} does not exist`;
  if (!secret.ARN) throw emptyAnswer('DescribeSecret');
  if (secret.DeletedDate) return `the secret ${SecretId} is marked for deletion`;
  // Secrets Manager takes an ARN without its last six characters, and IAM does not.
  return secret.ARN === SecretId ? undefined : `is not the secret's whole ARN: write ${secret.ARN}`;
}

/** The CLI uploads clean PEM. Another caller may have uploaded anything, which machines would get as it is. */
function certificatesProblem(file: Buffer): string | undefined {
  const count = (text: string): number => text.match(/^-----BEGIN CERTIFICATE-----\r?$/gm)?.length ?? 0;
  try {
    const isPlain = count(cleanCertificates(file)) === count(file.toString());
    return isPlain ? undefined : 'the upload must be PEM, with no byte order mark and no indentation';
  } catch (error) {
    return messageOf(error);
  }
}

export async function checkCompanyNetwork(
  { name, spec, stack, bucket }: PreflightInput,
  findings: Findings,
): Promise<void> {
  for (const [index, { secretArn }] of (spec.registries ?? []).entries()) {
    await tryCheck(findings, `the secret ${secretArn}`, async () => {
      const message = await secretProblem(stack, secretArn);
      if (message) findings.problems.push({ path: `spec.registries[${index}].secretArn`, message });
    });
  }
  for (const [index, reference] of (spec.trustedCas ?? []).entries()) {
    const hash = uploadedSha256(reference);
    // A missing upload is reported with the request.
    const upload = hash && (await bucket.read(keys.upload(name, hash)));
    const message = upload && certificatesProblem(upload.body);
    if (message) findings.problems.push({ path: `spec.trustedCas[${index}]`, message });
  }
}

export function companyPermissions(stack: StackSettings): Permission[] {
  return [
    { actions: ['secretsmanager:DescribeSecret'], resources: stack.allowed.secrets ?? [] },
    onObjects(stack, 'GetObject', keys.upload('*', '*')),
  ];
}
