/** An upload is base64 in JSON, which API Gateway encodes once more. With the headers it must fit Lambda's 6 MiB. */
export const MAX_UPLOAD_BYTES = 3_530_000;
export const MAX_PAGE_SIZE = 100;
