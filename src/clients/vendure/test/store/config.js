// The config of the tests' store. Its one payment method charges through the test's own gateway.

import { EarmarkPlugin } from "@earmark/vendure";
import { DefaultLogger, LogLevel, PaymentMethodHandler } from "@vendure/core";

export function configOf({ postgres, gateway, earmark }) {
  const card = new PaymentMethodHandler({
    code: "card",
    description: [],
    args: {},
    async createPayment(_ctx, order, amount, _args, { state = "Settled", part = 1 }) {
      if (state !== "Declined") await fetch(`${gateway}/charge/${order.code}`, { method: "POST" });
      return { amount: amount * part, state };
    },
    settlePayment: () => ({ success: true }),
    createRefund: () => ({ state: "Settled" }),
  });
  const identities = (_ctx, { customer }) => (customer?.phoneNumber ? [`phone:${customer.phoneNumber}`] : []);
  return {
    apiOptions: { hostname: "127.0.0.1", port: 0, cors: false },
    authOptions: { tokenMethod: "bearer", requireVerification: false },
    dbConnectionOptions: { type: "postgres", ...postgres, username: postgres.user, logging: false },
    paymentOptions: { paymentMethodHandlers: [card] },
    logger: new DefaultLogger({ level: LogLevel.Warn }),
    plugins: earmark ? [EarmarkPlugin.init({ ...earmark, identities })] : [],
  };
}
