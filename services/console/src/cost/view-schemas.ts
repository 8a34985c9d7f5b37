import { z } from 'zod';

export const viewRow = (view: string) => z.looseObject({}).describe(`A row of the view \`fleetmeter.${view}\`.`);

export const pageOfView = (view: string) =>
  z.object({
    rows: z.array(viewRow(view)),
    next: z.string().nullable().describe('Goes into `after`. Null on the last page.'),
  });
