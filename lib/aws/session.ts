import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { AssumeRoleCommand, type AssumeRoleRequest } from '@aws-sdk/client-sts';
import { lazyClient } from './client';
import { emptyAnswer } from './errors';
import { sts } from './sts';

/** The least that STS gives, and more than any invocation lasts. */
const SESSION_SECONDS = 900;

/** Clients that act as another role. */
export interface Session {
  ec2: () => EC2Client;
  classicElb: () => ElasticLoadBalancingClient;
  elbv2: () => ElasticLoadBalancingV2Client;
}

/** Its credentials are never renewed, so it must not be kept beyond the invocation. */
export async function openSession(request: AssumeRoleRequest): Promise<Session> {
  const { Credentials } = await sts().send(new AssumeRoleCommand({ ...request, DurationSeconds: SESSION_SECONDS }));
  const { AccessKeyId, SecretAccessKey, SessionToken } = Credentials ?? {};
  if (!AccessKeyId || !SecretAccessKey) throw emptyAnswer('AssumeRole');
  const own = {
    credentials: { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey, sessionToken: SessionToken },
    // One pool of connections for all sessions, so that none has to be closed.
    requestHandler: sts().config.requestHandler,
  };
  return {
    ec2: lazyClient((config) => new EC2Client({ ...config, ...own })),
    classicElb: lazyClient((config) => new ElasticLoadBalancingClient({ ...config, ...own })),
    elbv2: lazyClient((config) => new ElasticLoadBalancingV2Client({ ...config, ...own })),
  };
}
