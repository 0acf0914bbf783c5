import type { _InstanceType, Image, InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { unless } from '../../../lib/aws/errors';
import type { RuleContext } from '../../endpoint/rule';
import { where } from './lookups';

export interface OfferedType extends InstanceTypeInfo {
  zones: string[];
}

/** moto's copy of AWS's instance types and of the zones that offer them. */
export class Catalogue {
  private readonly types = new Map<string, OfferedType | undefined>();

  constructor(private readonly context: RuleContext) {}

  async type(name: string): Promise<OfferedType | undefined> {
    if (!this.types.has(name)) this.types.set(name, await this.lookUp(name));
    return this.types.get(name);
  }

  async image(id: string): Promise<Image | undefined> {
    const found = this.context.moto.ec2.describeImages({ ImageIds: [id] });
    return (await unless(found, 'InvalidAMIID.NotFound', 'InvalidAMIID.Malformed'))?.Images?.[0];
  }

  private async lookUp(name: string): Promise<OfferedType | undefined> {
    const { ec2 } = this.context.moto;
    const found = ec2.describeInstanceTypes({ InstanceTypes: [name as _InstanceType] });
    const info = (await unless(found, 'InvalidInstanceType', 'InvalidInstanceType.NotFound'))?.InstanceTypes?.[0];
    if (!info) return undefined;
    const { InstanceTypeOfferings = [] } = await ec2.describeInstanceTypeOfferings({
      LocationType: 'availability-zone',
      ...where('instance-type', name),
    });
    return { ...info, zones: InstanceTypeOfferings.map(({ Location = '' }) => Location) };
  }
}
