import { readFileSync } from 'node:fs';
import { Annotations, CfnOutput, CustomResource, Fn, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import { MAX_UPLOAD_BYTES } from '../api/limits';
import type { ClusterAttribute, ClusterProperties } from '../deploy/cluster-resource';
import { Failure, messageOf } from '../failure';
import { contentToUpload } from '../spec/certificates';
import { valueAt } from '../spec/checks/issues';
import { type FileReference, fileReferences } from '../spec/files';
import { type Finding, formatPath } from '../spec/problems';
import { validateCluster } from '../spec/read/validate';
import type { ClusterInput } from '../spec/schema';
import { ClusterProvider } from './cluster-provider';

export interface ClusterProps {
  /** The `Slipway` of this account and region, or `{apiUrl}` with the URL that `slipway deploy` printed. */
  readonly slipway: { readonly apiUrl: string };
  /** Another name makes another cluster, and leaves the first to the removal policy. */
  readonly clusterName: string;
  /** As `spec` in a spec file. Any value may be a token, and local files are relative to the working folder. @default {} */
  readonly spec?: ClusterInput['spec'];
  /** For `slipway list -l` and rollouts. @default none */
  readonly labels?: Record<string, string>;
  /** Gives the spec this VPC's public subnets and its private or else its isolated ones, and waits for their routes. @default as the spec says */
  readonly vpc?: IVpc;
  /** Takes over a cluster of this name if there is one. The removal policy must then be RETAIN. @default false */
  readonly adopt?: boolean;
  /** @default RETAIN_ON_UPDATE_OR_DELETE: the cluster is kept, unless the deployment that creates it is rolled back */
  readonly removalPolicy?: RemovalPolicy;
}

function refuse(message: string, hint: string): never {
  throw new Failure('InvalidSetting', message, hint);
}

function removalPolicyOf({ adopt, removalPolicy }: ClusterProps): RemovalPolicy {
  if (removalPolicy === RemovalPolicy.SNAPSHOT)
    refuse('A cluster has no SNAPSHOT policy.', 'A delete keeps its backups: use DESTROY.');
  if (!adopt) return removalPolicy ?? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE;
  if (removalPolicy === undefined || removalPolicy === RemovalPolicy.RETAIN) return RemovalPolicy.RETAIN;
  return refuse(
    'With adopt, a rollback could delete a cluster that this stack never made.',
    'Adopt it with RETAIN, and change the policy in a later deployment.',
  );
}

function wantedCluster({ clusterName, labels, spec = {}, vpc }: ClusterProps): ClusterInput {
  const metadata = { name: clusterName, labels };
  if (!vpc) return { metadata, spec };
  const { vpcId, subnets, subnetIds } = spec.network ?? {};
  if (vpcId ?? subnets ?? subnetIds) refuse('vpc and spec.network both name a network.', 'Give only one of them.');
  const inner = vpc.privateSubnets.length > 0 ? vpc.privateSubnets : vpc.isolatedSubnets;
  const ids = [...inner, ...vpc.publicSubnets].map(({ subnetId }) => subnetId);
  return { metadata, spec: { ...spec, network: { ...spec.network, subnetIds: ids } } };
}

/** A Kubernetes cluster, which Slipway creates and updates with the stack. */
export class Cluster extends Construct {
  readonly clusterName: string;
  readonly clusterId: string;
  /** The URL of the Kubernetes API. */
  readonly endpoint: string;
  /** The issuer of its service accounts' tokens. */
  readonly issuerUrl: string;
  /** For the trust policy of a role that its pods assume. */
  readonly oidcProviderArn: string;

  constructor(scope: Construct, id: string, props: ClusterProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const { slipway, vpc } = props;
    if (!Token.isUnresolved(slipway.apiUrl) && !/^https:\/\/\w+\.execute-api\./.test(slipway.apiUrl)) {
      refuse(`${slipway.apiUrl} is not the URL of a Slipway API.`, 'Give the one that `slipway deploy` printed.');
    }
    const cluster = wantedCluster(props);
    this.check(cluster);
    const provider = ClusterProvider.of(this);
    provider.allowCalling(slipway.apiUrl);

    const local = fileReferences(cluster.spec ?? {}).filter(
      ({ kind, value }) => kind === 'local' && !Token.isUnresolved(value),
    );
    const properties: ClusterProperties = {
      ApiUrl: slipway.apiUrl,
      Cluster: stack.toJsonString(cluster),
      ...(local.length > 0 && { Files: local.map((reference) => this.assetOf(reference, provider)) }),
      ...(props.adopt && { Adopt: 'true' }),
    };
    const resource = new CustomResource(this, 'Default', {
      resourceType: 'Custom::SlipwayCluster',
      serviceToken: provider.serviceToken,
      removalPolicy: removalPolicyOf(props),
      properties,
    });
    // A URL or an id alone would wait neither for the functions behind the API, nor for the subnets' routes.
    resource.node.addDependency(provider, ...(Construct.isConstruct(slipway) ? [slipway] : []), ...(vpc ? [vpc] : []));

    const attribute = (name: ClusterAttribute): string => resource.getAttString(name);
    this.clusterName = Fn.select(0, Fn.split('/', resource.ref));
    this.clusterId = attribute('ClusterId');
    this.endpoint = attribute('Endpoint');
    this.issuerUrl = attribute('IssuerUrl');
    const issuer = Fn.select(1, Fn.split('://', this.issuerUrl));
    this.oidcProviderArn = `arn:${stack.partition}:iam::${stack.account}:oidc-provider/${issuer}`;
    new CfnOutput(this, 'Endpoint', { value: this.endpoint, description: `Kubernetes API of ${this.node.path}` });
    new CfnOutput(this, 'IssuerUrl', {
      value: this.issuerUrl,
      description: `Service-account issuer of ${this.node.path}`,
    });
  }

  /**
   * The API checks the values that are tokens. Problems are annotations, and not thrown, because a look-up gives dummy
   * values until the CDK has run the app a second time.
   */
  private check(cluster: ClusterInput): void {
    const isToken = ({ path }: Finding): boolean =>
      path.some(
        (_, depth) => Token.isUnresolved(valueAt(cluster, path.slice(0, depth + 1))) || Token.isUnresolved(path[depth]),
      );
    const { findings, warnings } = validateCluster(JSON.parse(JSON.stringify(cluster)));
    const inWords = ({ path, message }: Finding): string => `${formatPath(path)}: ${message}`;
    const annotations = Annotations.of(this);
    for (const finding of findings.filter((each) => !isToken(each))) annotations.addError(inWords(finding));
    for (const warning of warnings) annotations.addWarningV2(`slipway:${formatPath(warning.path)}`, inWords(warning));
    if (cluster.spec?.access?.length || cluster.spec?.api?.oidc) return;
    annotations.addWarningV2(
      'slipway:access',
      "Nobody could use this cluster: its creator is the construct's own function. Add people to spec.access.",
    );
  }

  private assetOf(
    reference: FileReference,
    provider: ClusterProvider,
  ): NonNullable<ClusterProperties['Files']>[number] {
    const { path, value } = reference;
    try {
      const { length } = contentToUpload(reference, readFileSync(value));
      if (length > MAX_UPLOAD_BYTES) throw new Error(`it has more than the limit of ${MAX_UPLOAD_BYTES} bytes`);
    } catch (error) {
      refuse(`${path}: cannot use ${value}: ${messageOf(error)}.`, 'Local files are relative to the working folder.');
    }
    const asset = new Asset(this, path, { path: value, readers: [provider.role] });
    return { Path: path, Bucket: asset.s3BucketName, Key: asset.s3ObjectKey };
  }
}
