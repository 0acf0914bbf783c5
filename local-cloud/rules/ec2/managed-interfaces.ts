// Source: EC2 guide, requester-managed-eni.
import { AwsError } from '../../endpoint/reply';
import { guard, type Rule, type RuleContext } from '../../endpoint/rule';
import { texts, type Xml } from '../../endpoint/xml';
import { overlayRule } from './overlay';

export interface Holder {
  type: 'nat_gateway' | 'network_load_balancer' | 'interface';
  description: string;
  /** It has a public address, which keeps the internet gateway attached. */
  isPublic: boolean;
}

const FILTERED_FIELDS: Record<string, string> = {
  status: 'status',
  description: 'description',
  'interface-type': 'interfaceType',
  'requester-managed': 'requesterManaged',
};

/** The network interfaces of NAT gateways and load balancers, which only AWS may remove. */
export class ManagedInterfaces {
  readonly holders = new Map<string, Holder>();
  private readonly fields = new Map<string, Xml>();

  constructor(private readonly context: RuleContext) {}

  hold(id: string, holder: Holder): void {
    this.holders.set(id, holder);
    this.fields.set(id, {
      status: 'in-use',
      requesterManaged: 'true',
      interfaceType: holder.type,
      description: holder.description,
      attachment: { attachmentId: id.replace('eni', 'ela-attach'), instanceOwnerId: 'amazon-aws', status: 'attached' },
    });
  }

  async release(id: string): Promise<void> {
    if (!this.holders.delete(id)) return;
    await this.context.moto.ec2.deleteNetworkInterface({ NetworkInterfaceId: id });
    this.fields.delete(id);
  }

  rules(): Rule[] {
    const filter = (name: string): ((item: Xml) => string[]) | undefined => {
      const field = FILTERED_FIELDS[name];
      return field ? (item) => texts(item, field) : undefined;
    };
    return [
      overlayRule({ describe: 'DescribeNetworkInterfaces', fields: this.fields, filter }),
      guard('ec2', ['DetachNetworkInterface'], ({ params }) => {
        if (params.AttachmentId?.startsWith('ela-attach')) {
          throw new AwsError('OperationNotPermitted', "You are not allowed to manage 'ela-attach' attachments.");
        }
      }),
    ];
  }
}
