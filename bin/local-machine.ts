// The program inside each of the local cloud's process machines. Only the local cloud starts it.
import { runMachine } from '../local-cloud/machines/guest/main';

runMachine().catch((error) => {
  console.error(error);
  process.exit(1);
});
