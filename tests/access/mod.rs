//! Every route and function, with every role and with the credentials of another shop.
