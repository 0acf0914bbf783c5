// Sources: SDK DescribeInstances (a terminated instance stays listed for about an hour); boto/boto3#625 (asked for by
// id after that, it gives no reservation and no error).
import { list } from '../../endpoint/call';
import { INTERNAL_CALLER } from '../../endpoint/clients';
import { editXml } from '../../endpoint/reply';
import { afterSuccess, type RuleSet } from '../../endpoint/rule';
import { editList, elements, text } from '../../endpoint/xml';

const LISTED_SECONDS = 3600;

export const endedInstances: RuleSet = ({ clock }) => {
  const forgotten = new Set<string>();
  return [
    afterSuccess('ec2', ['TerminateInstances'], ({ params }) => {
      clock.after(LISTED_SECONDS, () => {
        for (const id of list(params, 'InstanceId')) forgotten.add(id);
      });
    }),
    {
      service: 'ec2',
      actions: ['DescribeInstances'],
      async handle(call, next) {
        const reply = await next(call);
        if (call.caller === INTERNAL_CALLER || forgotten.size === 0) return reply;
        return editXml(reply, (result) => {
          editList(result, 'reservationSet.item.instancesSet.item', (items) =>
            items.filter((item) => !forgotten.has(text(item, 'instanceId'))),
          );
          editList(result, 'reservationSet.item', (all) =>
            all.filter((one) => elements(one, 'instancesSet.item').length),
          );
        });
      },
    },
  ];
};
