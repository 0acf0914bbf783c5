// Step Functions tells these from other errors by their names, and does not retry them.
import { LEASE_LOST, OPERATION_FAILED } from './stage-names';

export class OperationFailed extends Error {
  override readonly name = OPERATION_FAILED;
}

export class LeaseLost extends Error {
  override readonly name = LEASE_LOST;

  constructor(operationId: string) {
    super(`Operation ${operationId} has ended, so this step of it did nothing more.`);
  }
}
