import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { IAM } from '@aws-sdk/client-iam';
import { Route53 } from '@aws-sdk/client-route-53';
import { S3 } from '@aws-sdk/client-s3';
import { SSM } from '@aws-sdk/client-ssm';

/** Calls signed with this key are AWS's own: the rules apply, but no log, fault, rate limit or read lag. */
export const INTERNAL_CALLER = 'LOCALCLOUDINTERNAL';

export interface ClientConfig {
  endpoint: string;
  region: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
  maxAttempts: number;
}

export interface Clients {
  /** For a client of another service. */
  config: ClientConfig;
  autoScaling: AutoScaling;
  ec2: EC2;
  elb: ElasticLoadBalancing;
  elbv2: ElasticLoadBalancingV2;
  iam: IAM;
  logs: CloudWatchLogs;
  route53: Route53;
  s3: S3;
  ssm: SSM;
}

export function clientsOf(endpoint: string, region: string, accessKeyId = INTERNAL_CALLER): Clients {
  const config = { endpoint, region, credentials: { accessKeyId, secretAccessKey: 'local' }, maxAttempts: 1 };
  return {
    config,
    autoScaling: new AutoScaling(config),
    ec2: new EC2(config),
    elb: new ElasticLoadBalancing(config),
    elbv2: new ElasticLoadBalancingV2(config),
    iam: new IAM(config),
    logs: new CloudWatchLogs(config),
    route53: new Route53(config),
    s3: new S3({ ...config, forcePathStyle: true }),
    ssm: new SSM(config),
  };
}
